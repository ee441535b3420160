"""The `tier` and `rng` fixtures, and the `--tier` option."""

import importlib
import zlib

import numpy as np
import pytest

import tensorpack as tp
from tensorpack._native import dispatch

pytest.register_assert_rewrite("support")


def pytest_addoption(parser):
    parser.addoption("--tier", help="test this SIMD tier alone, and fail if it cannot run")
    parser.addoption("--seed", type=int, default=0, help="give the property tests other random cases")


def pytest_configure(config):
    if wanted := config.getoption("tier"):
        dispatch.select_tier(wanted)
        if tp.isa() != wanted:
            raise pytest.UsageError(f"The {wanted} tier cannot run: this build has {dispatch.supported_tiers()} here.")


def pytest_report_header(config):
    return f"tensorpack: {tp.__path__[0]}, tiers: {', '.join(tiers_under_test(config))}"


def tiers_under_test(config):
    wanted = config.getoption("tier")
    return [wanted] if wanted else dispatch.supported_tiers()


def pytest_generate_tests(metafunc):
    if "tier" in metafunc.fixturenames:
        tiers = [pytest.param(tier, marks=pytest.mark.kernels) for tier in tiers_under_test(metafunc.config)]
        metafunc.parametrize("tier", tiers, indirect=True)


def switch_to(tier):
    dispatch.select_tier(tier)
    if importlib.util.find_spec("tensorpack._cache"):
        importlib.import_module("tensorpack._cache").clear()
    assert tp.isa() == tier


@pytest.fixture
def tier(request):
    """Runs the test once on each tier, and gives the tier's name."""
    before = tp.isa()
    switch_to(request.param)
    yield request.param
    switch_to(before)


@pytest.fixture
def rng(request):
    """Seeded by the test's name, so that a test draws the same cases whichever others run."""
    return np.random.default_rng([request.config.getoption("seed"), zlib.crc32(request.node.name.encode())])
