"""`read_importance`. test_ggml_example.py reads what llama-imatrix itself writes."""

import sys

import numpy as np
import pytest

from support.checks import assert_same, refused
from support.gguf_files import older_importance, write_gguf, write_importance
from tensorpack import LayoutError, TensorpackError, ggml

pytestmark = pytest.mark.native

MEANS = {
    "blk.0.ffn_up.weight": np.float32([1, 0, 2.5, 8]),
    "blk.0.up_exps.weight": np.float32([[1, 2], [3, 4], [5, 6]]),
}


@pytest.fixture(params=["gguf", "older"])
def write(request, tmp_path):
    def write(means):
        path = tmp_path / "importance"
        write_importance(path, means) if request.param == "gguf" else path.write_bytes(older_importance(means)[0])
        return path

    write.keeps_shapes = request.param == "gguf"
    return write


def test_both_forms_give_the_means(write):
    entries = ggml.read_importance(write(MEANS))
    assert list(entries) == list(MEANS)
    for name, means in MEANS.items():
        assert_same(entries[name], means if write.keeps_shapes else means.ravel())


def test_each_expert_has_its_own_count(tmp_path):
    tensors = {"w.in_sum2": np.float32([[2, 4], [0, 0], [9, 3]]), "w.counts": np.float32([[2], [0], [3]])}
    write_gguf(tmp_path / "x", "imatrix", tensors)
    assert ggml.read_importance(tmp_path / "x")["w"].tolist() == [[1, 2], [1, 1], [3, 1]]


def test_the_older_form_needs_neither_its_note_nor_gguf(tmp_path, monkeypatch):
    write_importance(tmp_path / "new", MEANS)
    data, note = older_importance(MEANS)
    (tmp_path / "old").write_bytes(data[:-note])
    monkeypatch.setitem(sys.modules, "gguf", None)
    assert list(ggml.read_importance(tmp_path / "old")) == list(MEANS)
    with pytest.raises(TensorpackError, match="pip install gguf"):
        ggml.read_importance(tmp_path / "new")


@pytest.mark.parametrize("value", [-1, np.nan, np.inf])
def test_a_bad_number_names_its_tensor(write, value):
    with refused(rf"importance: Tensor w: The importance at index \(1,\) is {value}"):
        ggml.read_importance(write({"w": [1, value]}))


def test_a_truncated_file_is_refused_unless_every_number_is_there(write):
    path = write(MEANS)
    data, whole = path.read_bytes(), ggml.read_importance(path)
    for size in range(len(data)):
        path.write_bytes(data[:size])
        try:
            np.testing.assert_equal(ggml.read_importance(path), whole)
        except LayoutError as error:
            assert "truncated" in str(error) or size < 32


def test_damage_gives_a_message_or_valid_numbers(write, rng):
    path = write(MEANS)
    data = path.read_bytes()
    for at in range(len(data)):
        path.write_bytes(data[:at] + bytes([rng.choice([0, 1, 9, 127, 255])]) + data[at + 1 :])
        try:
            assert all((means >= 0).all() for means in ggml.read_importance(path).values())
        except LayoutError as error:
            assert str(error).startswith(str(path))


@pytest.mark.parametrize("text", ["", "version https://git-lfs.github.com/spec/v1\n", "<!doctype html>"])
def test_a_failed_download_is_shown(tmp_path, text):
    (tmp_path / "x").write_text(text)
    with refused(f"not one of llama-imatrix's.*{text[:8] or 'empty'}"):
        ggml.read_importance(tmp_path / "x")


@pytest.mark.parametrize(("name", "message"), [("w", "not the model"), ("w.in_sum2", "Tensor w lacks")])
def test_another_gguf_file(tmp_path, name, message):
    write_gguf(tmp_path / "x", "llama", {name: np.ones(4, np.float32)})
    with refused(message):
        ggml.read_importance(tmp_path / "x")
