"""Each release's pickles, which `support/stored.py` recorded, open and give the bytes that they gave."""

import base64
import json
import pickle
from pathlib import Path

import pytest

from support.stored import digest

FILES = sorted((Path(__file__).parents[1] / "data").glob("pickles-*.json"))
RECORDS = [record for path in FILES for record in json.loads(path.read_text(encoding="utf-8"))]


def test_there_are_records():
    assert len(RECORDS) > 50


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: record["of"])
def test_a_released_pickle_gives_the_same_bytes_also_when_stored_again(record):
    opened = pickle.loads(base64.b64decode(record["pickle"]))
    assert digest(record["use"], opened) == record["gives"]
    assert digest(record["use"], pickle.loads(pickle.dumps(opened))) == record["gives"]
