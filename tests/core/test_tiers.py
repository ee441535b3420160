"""Choosing a SIMD tier."""

import platform

import pytest

import tensorpack as tp
from support.processes import run_python
from tensorpack._native.kernels import registry

PRINT_TIER = "import tensorpack; print(tensorpack.isa())"


def test_isa_names_the_tier_in_use(tier):
    assert tp.isa() == tier


@pytest.mark.parametrize("name", registry.supported_tiers())
def test_the_environment_caps_the_tier(name):
    assert run_python(PRINT_TIER, TENSORPACK_ISA=name) == name


def test_a_cap_above_the_cpu_gives_the_best_that_runs():
    strongest = "neon" if platform.machine() in ("aarch64", "arm64") else "avx512"
    assert run_python(PRINT_TIER, TENSORPACK_ISA=strongest) == registry.supported_tiers()[-1]


def test_the_default_is_the_best_that_runs():
    assert run_python(PRINT_TIER, TENSORPACK_ISA="") == registry.supported_tiers()[-1]


def test_an_unknown_tier_is_refused():
    with pytest.raises(AssertionError, match=r"TensorpackError: TENSORPACK_ISA is 'sse9'"):
        run_python(PRINT_TIER, TENSORPACK_ISA="sse9")
