"""Reading files without a service around it, and the same two records as several programs save them."""

import pytest

from sojourn.errors import Refusal
from sojourn.sandbox.create.uploads.files import Reading
from sojourn.sandbox.create.uploads.options import FileOptions
from sojourn.sandbox.limits.per_sandbox import Limits
from sojourn.web.http import File

LIMITS = Limits(500, 100, 20_000, 4 * 2**20, 1)

CLEAN = 'id,name,price,zip\n1,"Müller, Zoë",19.9,08123\n2,€uro,5,10115\n'
EXCEL = "id;name;price;zip\r\n1;Müller, Zoë;19,90;08123\r\n2;€uro;5,00;10115\r\n"
RECORDS = [
    {"id": 1, "name": "Müller, Zoë", "price": 19.9, "zip": "08123"},
    {"id": 2, "name": "€uro", "price": 5, "zip": "10115"},
]


def reading(content, name="t.csv", **options):
    file = File(name, content.encode() if isinstance(content, str) else content)
    return Reading([file], LIMITS, {name: FileOptions(**options)} if options else {})


def read(content, name="t.csv", **options):
    return {collection: source.each for collection, source in reading(content, name, **options).sources.items()}


def inferred(content, name="t.csv", **options):
    return reading(content, name, **options).inferred[0]


def refused(content, name="t.csv", **options):
    with pytest.raises(Refusal) as caught:
        read(content, name, **options)
    assert f"File '{name}'" in caught.value.detail
    return caught.value
