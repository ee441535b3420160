import tracemalloc

import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same, refused
from support.layouts import vendor_pack
from tensorpack.tensorrt import read_calibration_cache, read_dump
from tensorpack.tensorrt._dumps import parse_dump_name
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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "  \n\n"])
def test_a_cache_reads_the_same_however_it_was_saved(saved, encoding, newline):
    assert read_calibration_cache(saved(CACHE.replace("\n", newline).encode(encoding))) == SCALES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("input: 3c00f9f4", "starts with 'input.*Put that line first"),
        ("input: 38000000", "Put that line first"),
        ("input:0 2.54\nconv 1 6.0\n", "ONNX Runtime.*divided by 127.*for 'input:0', that is 0.02\\."),
        ("tiny 1.27e-05\n", "ONNX Runtime.*that is 1e-07\\."),
        (CACHE.encode("gbk"), "line 4.*not UTF-8"),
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


LONG = "".join(f"/layer.{number}" for number in range(30))


@pytest.mark.parametrize(
    ("tensor", "file"),
    [
        ("boxes,scores:0", "boxes,scores_0.output.7.fp16.raw"),
        (LONG, f"{LONG}.output.7.fp16.raw"),  # up to 10.11
        (LONG, f"{LONG[:73]}...{LONG[-73:]}.output.7.fp16.raw"),  # 10.12
        (LONG, f"{LONG[:73]}...{f'{LONG}.output.7.fp16.raw'[-73:]}"),
        (LONG[:140], f"{LONG[:73]}...{f'{LONG[:140]}.output.7.fp16.raw'[-73:]}"),
    ],
    ids=["comma", "long", "name shortened", "file shortened", "only the file is long"],
)
def test_a_dump_is_matched_to_its_tensor(tensor, file):
    dump = parse_dump_name(file.replace("/", "_"))
    assert dump.shape == (7,) and dump.is_of(tensor)
    assert not any(map(dump.is_of, (tensor + "x", "x" + tensor, tensor[:73] + "x")))


def exported(*outputs):
    """As trtexec prints (name, dimensions, values)."""
    entries = (b'{ "name" : "%s"\n  , "dimensions" : "%s"\n  , "values" : [ %s ]\n  }\n' % each for each in outputs)
    return b"[\n  " + b", ".join(entries) + b"]\n"


def final_shape(dimensions):
    return b"Final shape is %s reported by the output allocator.\n" % dimensions


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_exported_outputs_that_are_not_json(saved, newline):
    def characters(values):
        return b", ".join(bytes([value]) for value in values)

    data = exported(
        (b"boxes", b"1x-1", final_shape(b"1x3") + b"1.5, nan, 3"),
        (b"none", b"-1x4", final_shape(b"0x4")),
        (b"every byte", b"16x16", characters(range(256))),
        (b"kept", b"-1", final_shape(b"4") + characters(b'\n"]\r')),
        (b"space", b"1", b" "),
        (b"digits", b"3", b"1, 0, 7"),
        (b"numbers", b"2", b"255, 3"),
    )
    expected = {"boxes": [[1.5, np.nan, 3]], "none": np.empty((0, 4)), "every byte": np.arange(256).reshape(16, 16)}
    expected |= {"kept": [10, 34, 93, 13], "space": [32], "digits": [1, 0, 7], "numbers": [255, 3]}
    found = read_exported_outputs(saved(data.replace(b"\n", newline)))
    assert {name: each.shape for name, each in found.items()} == {
        name: np.shape(each) for name, each in expected.items()
    }
    np.testing.assert_equal(found, expected)


def test_a_long_string_among_the_values_takes_no_memory(saved):
    path = saved(exported((b"y", b"5001", b"1, " * 5000 + b'"%s"' % (b"nan" * 5000))))
    tracemalloc.start()
    try:
        with refused("not the list of 5001 numbers"):
            read_exported_outputs(path)
        assert tracemalloc.get_traced_memory()[1] < 2 << 20
    finally:
        tracemalloc.stop()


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
        '[{"name": "y", "dimensions": "99999999999999999999", "values": [1]}]',
        '[{"name": "y", "dimensions": "-1", "values": [1]}]',
        '[{"name": "y", "dimensions": "2", "values": [1, "2"]}]',
        '[{"name": "y", "dimensions": "2", "values": [1, [2]]}]',
    ],
    ids=lambda text: text[:60],
)
def test_other_json_is_refused(saved, text):
    with refused("not what trtexec's --exportOutput writes"):
        read_exported_outputs(saved(text))
