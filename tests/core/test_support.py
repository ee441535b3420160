"""The checks that the other tests rely on must be able to fail."""

import numpy as np
import pytest

from support.checks import assert_same, check
from support.layouts import Notation, vendor_pack
from support.numerics import BF16, cast
from support.processes import run_python

X = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)


def copy(source, out):
    out[...] = source
    return out


def test_a_right_call_passes():
    check(copy, X[::-1, :, ::2], expected=X[::-1, :, ::2], out_like=X[:, ::-1, 1:3])


def test_an_unwritten_element_is_found():
    def all_but_first(source, out):
        out.flat[1:] = source.flat[1:]
        return out

    with pytest.raises(AssertionError, match="1 of 24 differ"):
        check(all_but_first, X, expected=X)


def test_a_write_between_elements_is_found():
    def spill(source, out):
        np.lib.stride_tricks.as_strided(out, (2,), (1,))[1] = 0
        return copy(source, out)

    with pytest.raises(AssertionError, match="outside the array"):
        check(spill, X[..., ::2], expected=X[..., ::2], out_like=X[..., ::2])


@pytest.mark.native
@pytest.mark.parametrize(("side", "offset"), [("start", -1), ("end", 5)])
def test_a_read_past_either_end_faults(side, offset, pytestconfig):
    code = f"""
        import ctypes, os, resource, signal, sys
        sys.path.insert(0, {str(pytestconfig.rootpath / "tests")!r})
        import numpy as np
        from support.guards import Guarded

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        array = Guarded(np.empty(5, np.uint8), {side!r}).array
        if os.fork() == 0:
            ctypes.string_at(array.ctypes.data + {offset}, 1)
        else:
            print(os.wait()[1] & 0x7F in (signal.SIGSEGV, signal.SIGBUS))
    """
    assert run_python(code) == "True"


def test_signed_zeros_and_nan_payloads_count():
    nans = np.array([0x7E00, 0x7E01], np.uint16).view(np.float16)
    assert_same(nans, nans[::-1], any_nan=True)
    with pytest.raises(AssertionError):
        assert_same(nans, nans[::-1])
    with pytest.raises(AssertionError):
        assert_same(np.float32([0.0]), np.float32([-0.0]), any_nan=True)


def test_the_two_layout_oracles_agree():
    assert Notation("CHW4c", "CHW").pack(X).tobytes() == vendor_pack(X, "CHW4").tobytes()
    assert Notation("HWC", "CHW", {"C": 4}, {"H": 64}).pack(X[:1]).size == 3 * 64
    assert Notation("CHW", "CHW", align={"H": 64}).pack(X).tobytes() == vendor_pack(X, "DLA_LINEAR").tobytes()


def test_the_cast_oracle_rounds_once():
    assert cast(np.array([1 + 2**-8 + 2**-40]), BF16)[0] == 1 + 2**-7
    assert cast(np.array([2**60 + 2**52 + 1]), BF16).astype(np.float64)[0] == 2**60 + 2**53
