"""Tools that a caller declares as data: the language, its checks when a sandbox is made, and running one.

None runs as code. An importer in `twins` writes the same declarations that a person would.
"""
