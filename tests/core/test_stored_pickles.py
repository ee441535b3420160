"""Each release's pickles, which `support/stored.py` recorded, open and give the bytes that they gave."""

import base64
import importlib
import io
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


PACKAGES = ["tensorpack", *(f"tensorpack.{name}" for name in ("ascend", "cli", "ggml", "tensorrt"))]
# Formats have no public constructor. Released pickles name these paths, so they can never move anyway.
PINNED = {("tensorpack._catalog", "named_format"), ("tensorpack._image_formats", "ImageFormat")}


def private_paths_in(thing):
    paths = set()

    class Spy(pickle.Unpickler):
        def find_class(self, module, name):
            paths.add((module, name))
            return super().find_class(module, name)

    Spy(io.BytesIO(pickle.dumps(thing))).load()
    return {path for path in paths if path[0].startswith("tensorpack.") and path[0] not in PACKAGES}


def test_new_pickles_pin_no_further_private_path():
    assert private_paths_in([pickle.loads(base64.b64decode(record["pickle"])) for record in RECORDS]) == PINNED


@pytest.mark.parametrize("package", PACKAGES)
def test_exports_pickle_by_their_public_names(package):
    module = importlib.import_module(package)
    assert private_paths_in([getattr(module, name) for name in module.__all__]) <= PINNED
