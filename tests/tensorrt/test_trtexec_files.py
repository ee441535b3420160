import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same, refused
from support.layouts import vendor_pack
from tensorpack.tensorrt import read_calibration_cache, read_dump
from tensorpack.tensorrt._exports import read_exported_outputs

CACHE = "TRT-8601-EntropyCalibration2\ninput:0: 3c00f9f4\n(Unnamed Layer* 3) [Shuffle]_output: 3F800000\n卷积: 0\n"
SCALES = {"input:0": float.fromhex("0x1.01f3e8p-7"), "(Unnamed Layer* 3) [Shuffle]_output": 1.0, "卷积": 0.0}
X = np.arange(90, dtype=np.int8).reshape(1, 3, 5, 6)


@pytest.fixture
def saved(tmp_path):
    def save(data, name="a file"):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return tmp_path / name

    return save


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "  \n\n"])
def test_a_cache_reads_the_same_however_it_was_saved(saved, encoding, newline):
    assert read_calibration_cache(saved(CACHE.replace("\n", newline).encode(encoding))) == SCALES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("input: 3c00f9f4", "starts with 'input"),
        (CACHE + "\nlast: 3c00", "line 6.*cut short"),
        (CACHE + "last: 0.25", "line 5.*'last: 0.25'"),
        (CACHE + "last: 7fc00000", "nan"),
        (CACHE + "last: bf800000", "-1.0"),
        (CACHE + "input:0: 3f800000", "another scale"),
        (b"\x89PNG", "not UTF-8"),
    ],
)
def test_a_bad_cache_is_refused_by_line(saved, text, message):
    with refused(message):
        read_calibration_cache(saved(text))


def test_a_cache_has_a_size_limit(saved):
    with refused("over 16 MiB"):
        read_calibration_cache(saved(CACHE + " " * (16 << 20)))


@pytest.mark.parametrize("tensor", ["y", "model.22.cv2.1", "a.output.1.2.fp16.raw", ""])
@pytest.mark.parametrize(("word", "dtype"), [("int8", "i1"), ("Float", "f4"), ("Half", "f2"), ("fp32", "f4")])
def test_a_dumps_name_gives_its_shape_and_type(saved, tensor, word, dtype):
    path = saved(vendor_pack(X.astype(dtype), "CHW4").tobytes(), f"{tensor}.output.1.3.5.6.{word}.raw")
    assert_same(read_dump(path, "chw4"), X.astype(dtype))


def test_dumps_take_unpacks_options(saved):
    path = saved(vendor_pack(X, "DLA_HWC4", "xavier").tobytes(), "x.input.1.3.5.6.int8.raw")
    assert_same(
        read_dump(str(path), "dla_hwc4", dla="xavier", scale=0.5, axes="HWC"), X[0].transpose(1, 2, 0) / np.float32(2)
    )
    with refused('dla="xavier"', error=tp.BufferSizeError):
        read_dump(path, "dla_hwc4")
    with refused("stores float16"):
        read_dump(path, "chw16", strict=True)
    with refused("contradicts"):
        read_dump(path, tp.Layout("linear", (160,), "int8"))


def test_dumps_of_scalars_nothing_nibbles_and_other_names(saved):
    assert read_dump(saved(b"\7\0\0\0", "n.output..int32.raw"), "chw") == 7
    assert read_dump(saved(b"", "n.output.0.4.fp16.raw"), "chw").shape == (0, 4)
    assert read_dump(saved(b"\xe1\x03", "n.output.3.int4.raw"), "chw").tolist() == [1, -2, 3]
    assert_same(read_dump(saved(X.tobytes()), tp.Layout("chw", X.shape, "int8")), X)
    with refused("Pass a Layout"):
        read_dump(saved(X.tobytes()), "chw")


def test_exported_outputs_may_hold_what_json_cannot(saved):
    text = '[\n { "name" : "info nan"\n , "dimensions" : "1x4"\n , "values" : [ -nan, inf, -inf, 1e-05 ]\n }\n]\n'
    ((name, values),) = read_exported_outputs(saved(text)).items()
    assert name == "info nan"
    np.testing.assert_array_equal(values, [[np.nan, np.inf, -np.inf, 1e-5]])


@pytest.mark.parametrize(
    "text",
    [
        "",
        "{}",
        "[" * 100_000,
        '[{"name": "y"}]',
        '[{"name": "y", "dimensions": "2x2", "values": [1, 2, 3]}]',
        '[{"name": "y", "dimensions": "-1", "values": [1]}]',
        '[{"name": "y", "dimensions": "2", "values": [1, "2"]}]',
        '[{"name": "y", "dimensions": "2", "values": [1, [2]]}]',
    ],
    ids=lambda text: text[:60],
)
def test_other_json_is_refused(saved, text):
    with refused("not what trtexec's --exportOutput writes"):
        read_exported_outputs(saved(text))
