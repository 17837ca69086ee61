"""One page of a search's records, and what an envelope may say about it as `$paging.total` and the like."""

import re
from itertools import dropwhile
from typing import NamedTuple, TypedDict
from urllib.parse import quote, urlencode

from sojourn import jsontext
from sojourn.errors import ToolError
from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox.data.collection import Collection, is_whole, order
from sojourn.sandbox.tools.declared.placeholders import filled_or
from sojourn.sandbox.tools.declared.spec import HttpRoute, Paging

API_URL_STAND_IN = "https://api-url.invalid"
"""`api_url` holds a secret, which must stay out of the trace. It takes this one's place as an HTTP answer leaves."""

PATH_ARGUMENT = re.compile(r"\{([^{}/]+)\}")


class PageFacts(TypedDict):
    total: int
    count: int
    size: int
    offset: int
    number: int
    pages: int
    more: bool
    first_id: Json
    last_id: Json
    next_cursor: Json
    next_offset: int | None
    next_number: int | None
    previous_number: int | None
    url: str | None
    first_url: str | None
    next_url: str | None
    previous_url: str | None


class Listing(NamedTuple):
    """The ids of all records that a search found."""

    collection: Collection
    ids: list[str]
    in_id_order: bool

    def page(self, paging: Paging | None, route: HttpRoute | None, values: JsonObject) -> tuple[list[str], PageFacts]:
        total = len(self.ids)
        paging = paging or Paging(default_size=total or 1)
        size = _count(paging.size, values) or paging.default_size
        if (after := filled_or("", paging.after, values)) != "":
            offset = self._place_after(str(after))
        else:
            earlier_pages = max(_count(paging.number, values) - paging.first_number, 0)
            offset = _count(paging.offset, values) or earlier_pages * size
        ids, more = self.ids[offset : offset + size], offset + size < total
        number = offset // size + paging.first_number

        def url_at(start: int) -> str | None:
            if route is None:
                return None
            cursor = self.ids[start - 1] if 0 < start <= total else None
            place = {paging.after: cursor, paging.offset: start, paging.number: start // size + paging.first_number}
            return _url(route, values, place)

        return ids, PageFacts(
            total=total,
            count=len(ids),
            size=size,
            offset=offset,
            number=number,
            pages=-(-total // size),
            more=more,
            first_id=self.collection.shown(ids[0]) if ids else None,
            last_id=self.collection.shown(ids[-1]) if ids else None,
            next_cursor=self.collection.shown(ids[-1]) if more else None,
            next_offset=offset + size if more else None,
            next_number=number + 1 if more else None,
            previous_number=number - 1 if offset >= size else None,
            url=url_at(offset),
            first_url=url_at(0),
            next_url=url_at(offset + size) if more else None,
            previous_url=url_at(max(offset - size, 0)) if offset else None,
        )

    def _place_after(self, cursor: str) -> int:
        """A cursor is a record's id, or the last field of its key. In id order, the record itself may be gone."""
        for place, record_id in enumerate(self.ids, 1):
            if record_id == cursor or (len(self.collection.key) > 1 and record_id.endswith(f"|{cursor}")):
                return place
        if not self.in_id_order:
            raise ToolError("The cursor is not one of this list. Start at its first page.", code="invalid_arguments")
        return len(self.ids) - len(list(dropwhile(lambda record_id: order(record_id) <= order(cursor), self.ids)))


def _count(argument: str | None, values: JsonObject) -> int:
    value = filled_or(0, argument, values)
    if is_whole(value):
        return max(int(value), 0)
    if isinstance(value, str) and re.fullmatch("[0-9]{0,18}", value):
        return int(value or 0)
    raise ToolError(f"`{str(argument)[1:]}` should be a whole number.", code="invalid_arguments")


def _url(route: HttpRoute, values: JsonObject, place: dict[str | None, Json]) -> str:
    """The same request, at another place in the list."""
    path = PATH_ARGUMENT.sub(lambda name: quote(_text(values.get(name[1], "")), safe=""), route.path)
    query = []
    for name, argument in (route.query or {}).items():
        value = place[argument] if argument in place else filled_or(None, argument, values)
        query += [(name, _text(one)) for one in (value if isinstance(value, list) else [value]) if one is not None]
    return f"{API_URL_STAND_IN}{path}?{urlencode(query)}".removesuffix("?")


def _text(value: Json) -> str:
    return value if isinstance(value, str) else jsontext.dump(value).decode()
