"""The ways to name a format, and to define one."""

import enum
import pickle

import numpy as np
import pytest

import tensorpack as tp
from support.checks import refused
from support.layouts import VENDOR_DTYPES, VENDOR_FORMATS

SHAPE = (2, 3, 3, 4, 5)


def format_of(name):
    return tp.Layout(name, SHAPE, "int8", strict=False).format


def test_the_enum_is_tensorrts():
    assert issubclass(tp.TensorFormat, enum.IntEnum)
    assert [(member.value, member.name) for member in tp.TensorFormat] == list(enumerate(VENDOR_DTYPES))


@pytest.mark.parametrize("name", VENDOR_FORMATS)
def test_every_spelling_names_the_same_format(name):
    member = tp.TensorFormat[name]
    spellings = (member, member.value, np.int32(member.value), name, name.lower(), name.title(), f"k{name}")
    for spelling in (*spellings, f"K{name.lower()}", format_of(name)):
        found = format_of(spelling)
        assert isinstance(found, tp.Format)
        assert (found, found.name, hash(found)) == (member, name, hash(member))
    assert all(format_of(name) != other for other in tp.TensorFormat if other is not member)


@pytest.mark.parametrize(("word", "name"), [("chw", "LINEAR"), ("hwc4", "DLA_HWC4")])
def test_short_words(word, name):
    assert format_of(word).name == name


@pytest.mark.parametrize("kind", [enum.Enum, enum.IntEnum])
def test_another_librarys_member_counts_by_its_name(kind):
    foreign = kind("TensorFormat", {"CHW32": 2, "kHWC8": 99, "MYSTERY": 5})
    assert format_of(foreign.CHW32) == tp.TensorFormat.CHW32
    assert format_of(foreign.kHWC8) == tp.TensorFormat.HWC8
    with refused("MYSTERY"):
        format_of(foreign.MYSTERY)


def test_a_pybind11_style_member_counts_by_its_name():
    class Member:
        name = "CHW4"

        def __index__(self):
            return 0

    assert format_of(Member()) == tp.TensorFormat.CHW4


@pytest.mark.parametrize(("typo", "suggestion"), [("chw23", "chw32"), ("dla-linear", "dla_linear"), ("hwc_8", "hwc8")])
def test_an_unknown_name_gets_the_nearest_matches(typo, suggestion):
    with refused(f"(?is){typo}.*{suggestion}"):
        format_of(typo)


@pytest.mark.parametrize("wrong", [13, -1, 2**70, True, 5.0, None, "", "k", b"chw32", ["chw32"], object()], ids=type)
def test_what_names_no_format_is_refused(wrong):
    with refused():
        format_of(wrong)


@pytest.mark.parametrize(
    "order",
    ["", "nchw", "NCCHW", "NCHWc", "NCHW0c", "NCHW-4c", "NCHW4", "NCHW4C", "NHW4c", "NC HW", "NCHW4.0c", "NCHW٤c", 7],
)
def test_malformed_notation_is_refused(order):
    with refused():
        tp.Format(order)


@pytest.mark.parametrize(
    "options",
    [
        *({"axes": axes} for axes in ("NCH", "NCHWD", "NCHH", "NCHX", 4)),
        *({"multiple": {"C": wrong}} for wrong in (0, -8, 1.5, "8", None)),
        *({"align": {"H": wrong}} for wrong in (0, -64, 1.5)),
        {"multiple": {"D": 8}},
        {"align": {"D": 64}},
        {"multiple": 8},
        {"align": [64]},
    ],
    ids=str,
)
def test_malformed_options_are_refused(options):
    with refused(next(iter(options))):
        tp.Format("NCHW", **options)


def test_letters_outside_ncdhw_need_axes():
    with refused("axes"):
        tp.Format("OIHW")
    assert tp.Layout(tp.Format("HWIO", axes="OIHW"), (2, 3, 4, 5), "int8").storage_shape == (4, 5, 3, 2)


def test_the_default_logical_order_is_ncdhw():
    assert tp.Layout(tp.Format("WHDCN"), (2, 3, 4, 5, 6), "int8").storage_shape == (6, 5, 4, 3, 2)
    assert tp.Layout(tp.Format("WC"), (7, 2, 3), "int8").storage_shape == (7, 3, 2)


def test_a_format_is_a_value():
    alignments = {"C": 16}
    format = tp.Format("CHW4c", align=alignments)
    alignments["C"] = 64
    twin = tp.Format("CHW4c", align={"C": 16})
    assert format == twin == pickle.loads(pickle.dumps(format))
    assert hash(format) == hash(twin)
    assert format not in (tp.Format("CHW4c"), tp.Format("CHW4c", align=alignments))
    assert tp.Layout(format, (5, 1, 1), "int8").nbytes == 32


def test_the_errors_share_a_base():
    for error in (tp.LayoutError, tp.BufferSizeError):
        assert issubclass(error, tp.TensorpackError)
        assert issubclass(error, ValueError)
        assert type(pickle.loads(pickle.dumps(error("why")))) is error


def test_orders_are_spelt_as_on_the_command_line():
    x = np.arange(2 * 16 * 3 * 5, dtype="int16").reshape(2, 16, 3, 5)
    assert np.array_equal(tp.pack(x, "nhwc"), x.transpose(0, 2, 3, 1))
    assert np.array_equal(tp.unpack(x, "NCHW", x.shape), x)
    assert np.array_equal(tp.pack(x, "NCHW8c"), x.reshape(2, 2, 8, 3, 5).transpose(0, 1, 3, 4, 2))
    assert tp.Layout("NCHW8c", x.shape, x.dtype).format == tp.Format("NCHW8c")
    with pytest.raises(tp.LayoutError, match='Pass "chw32", and "int8" as the dtype'):
        tp.pack(x, "int8:chw32")
