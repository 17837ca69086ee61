"""Filtering, sorting and paging a collection."""

import re
from dataclasses import dataclass, field

from sojourn import jsontext, timeouts
from sojourn.errors import ToolError
from sojourn.jsontext import Json, JsonObject
from sojourn.paging import take_page
from sojourn.sandbox.data import paths
from sojourn.sandbox.data.collection import Record, Rows
from sojourn.sandbox.data.records import Records
from sojourn.sandbox.data.where import Where

PAGE_BYTES = 200 * 1024

_CURSOR = re.compile(r"([0-9]{1,9})-([0-9]{1,9})-([0-9a-f]{6})")


@dataclass(frozen=True)
class Search:
    collection: str
    where: JsonObject = field(default_factory=dict)
    text: str = ""
    sort: list[str] = field(default_factory=list)

    def page(self, records: Records, fields: list[str], limit: int, after: str | None) -> JsonObject:
        """One page of `{records, total, next}`.

        Later pages keep the order that the first page saw, since the cursor says how many writes had happened by
        then. So an edit between pages, even to the sort field, makes no record come twice or not at all.
        """
        collection, rows, where = records.collection(self.collection), records.rows(self.collection), Where(self.where)
        writes, offset = self._read_cursor(after, records.snapshot.writes) if after else (records.snapshot.writes, 0)
        everything = list(rows.values())
        if not after:
            where.check_against(everything, self.collection)
            paths.check_known([*fields, *(path.removeprefix("-") for path in self.sort)], everything, self.collection)

        matching = first_seen = self._matching(rows, where)
        if writes != records.snapshot.writes:
            first_seen = self._matching(records.snapshot.after_writes(writes).rows(collection), where)
        ranked = enumerate(self._sorted(first_seen)[offset:], offset + 1)

        def render(place: tuple[int, str]) -> JsonObject:
            record = matching[place[1]]
            return {"id": collection.shown(place[1]), "record": paths.narrowed(record, fields) if fields else record}

        page, last = take_page((place for place in ranked if place[1] in matching), render, limit, PAGE_BYTES)
        result = {"records": page, "total": len(matching), "next": last and f"{writes}-{last[0]}-{self._fingerprint()}"}
        if not matching and (mismatch := where.type_mismatch(everything)):
            result["hint"] = mismatch
        return result

    def ids(self, rows: Rows) -> list[str]:
        """Of all rows that match, in order."""
        return self._sorted(self._matching(rows, Where(self.where)))

    def _matching(self, rows: Rows, where: Where) -> Rows:
        words = set(self.text.casefold().split())
        if not words and not self.where:
            return rows
        return {key: row for key, row in rows.items() if where.matches(row) and (not words or _has_all(row, words))}

    def _sorted(self, rows: Rows) -> list[str]:
        ids = list(rows)
        for term in reversed(self.sort):
            timeouts.check()
            ranks = {record_id: _rank(rows[record_id], term.removeprefix("-")) for record_id in ids}
            ranked = {record_id: rank for record_id, rank in ranks.items() if rank}
            unranked = [record_id for record_id in ids if record_id not in ranked]
            ids = sorted(ranked, key=ranked.__getitem__, reverse=term.startswith("-")) + unranked
        return ids

    def _fingerprint(self) -> str:
        return jsontext.digest(vars(self))[:6]

    def _read_cursor(self, cursor: str, writes: int) -> tuple[int, int]:
        match = _CURSOR.fullmatch(cursor)
        if not match or match[3] != self._fingerprint() or int(match[1]) > writes:
            raise ToolError(
                "`after` is not a cursor of this search. Pass the previous page's `next` with the same collection, "
                "where, text and sort, or leave it out to start again.",
                code="invalid_arguments",
            )
        return int(match[1]), int(match[2])


def _has_all(record: Record, words: set[str]) -> bool:
    text = _text_of(record).casefold()
    return all(word in text for word in words)


def _text_of(record: Record) -> str:
    """Every value on a line of its own."""
    texts, values = [], list(record.values())
    for value in values:  # The list grows on the way, which is quicker than recursion.
        kind = type(value)
        if kind is dict:
            values += value.values()
        elif kind is list:
            values += value
        elif value is not None:
            texts.append(str(value))
    return "\n".join(texts)


def _rank(record: Record, path: str) -> tuple[int, Json] | None:
    """Numbers, then text in any letter case, then the rest. None, which sorts last either way, for no value."""
    value = next(iter(paths.values_at(record, path)), None)
    if value is None:
        return None
    if isinstance(value, int | float):
        return 0, value
    return (1, value.casefold()) if isinstance(value, str) else (2, jsontext.dump(value))
