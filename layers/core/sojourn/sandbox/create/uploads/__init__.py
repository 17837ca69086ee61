"""Files as people really save them, read into collections. Where a file can be read two ways, the caller is asked.

`files` picks a reader by the file's name. `csv_file` and `workbook` give rows of cells, in which `header` and `layout`
find the table, and `columns` makes records of it. `json_file` gives records directly.
"""
