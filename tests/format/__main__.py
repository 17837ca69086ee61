"""`python -m tests.format`: record the current format's fixture. An existing one stands for running sessions."""

import gzip
import json

from sojourn.storage.table import FORMAT
from tests.format.recording import FOLDER, record
from tests.support.standalone import app_and_model

with app_and_model() as (app, model):
    recording = json.dumps(record(app, model), indent=1).encode()
with (FOLDER / f"format-{FORMAT}.json.gz").open("xb") as fixture:
    fixture.write(gzip.compress(recording, mtime=0))
