"""The fixtures for tiers and random numbers, and the options that steer them."""

import gc
import random
import zlib
from collections import defaultdict

import numpy as np
import pytest

import tensorpack as tp
from tensorpack import _cache as cache
from tensorpack._native.kernels import registry
from tensorpack._native.plan.planner import swap_policy

pytest.register_assert_rewrite("support")


def pytest_addoption(parser):
    parser.addoption("--tier", help="test this SIMD tier alone, and fail if it cannot run")
    parser.addoption("--tuning", default="", choices=["", *registry.tunings()], help="behave as on this kind of CPU")
    parser.addoption("--seed", type=int, default=0, help="give the property tests other random cases")
    parser.addoption("--one-in", type=int, default=1, help="thin out the kernel tests that have many parameter sets")
    parser.addoption("--calls", type=int, default=10_000, help="how many calls the leak test makes")


def pytest_configure(config):
    registry.select_tuning(config.getoption("tuning"))
    if wanted := config.getoption("tier"):
        registry.select_tier(wanted)
        if tp.isa() != wanted:
            raise pytest.UsageError(f"The {wanted} tier cannot run: this build has {registry.supported_tiers()} here.")


def pytest_report_header(config):
    return f"tensorpack: {tp.__path__[0]}, tiers: {', '.join(tiers_under_test(config))}, tuning: {registry.tuning()}"


def tiers_under_test(config):
    wanted = config.getoption("tier")
    return [wanted] if wanted else registry.supported_tiers()


def pytest_generate_tests(metafunc):
    if "tier" in metafunc.fixturenames:
        left_out = ["portable"] if "simd_tier" in metafunc.fixturenames else []
        names = [name for name in tiers_under_test(metafunc.config) if name not in left_out]
        tiers = [pytest.param(name, marks=pytest.mark.kernels) for name in names]
        metafunc.parametrize("tier", tiers, indirect=True)


def pytest_collection_modifyitems(config, items):
    """`--one-in N` keeps a seeded sample of each kernel test's parameter sets, and never fewer than three."""
    families = defaultdict(list)
    for item in items:
        if item.get_closest_marker("kernels"):
            families[item.nodeid.partition("[")[0]].append(item)
    dropped = set()
    for name, family in families.items():
        random.Random(f"{config.getoption('seed')} {name}").shuffle(family)
        dropped.update(family[max(3, len(family) // config.getoption("one_in")) :])
    config.hook.pytest_deselected(items=list(dropped))
    items[:] = [item for item in items if item not in dropped]


def pytest_collection_finish():
    """Keeps the thousands of tests, and the libraries that they import, out of each later garbage collection."""
    gc.collect()
    gc.freeze()


def switch_to(tier):
    registry.select_tier(tier)
    cache.clear()
    assert tp.isa() == tier


@pytest.fixture
def tier(request):
    """Runs the test once on each tier, and gives the tier's name."""
    before = tp.isa()
    switch_to(request.param)
    yield request.param
    switch_to(before)


@pytest.fixture
def simd_tier(tier):
    """Like `tier`, without the portable one."""
    return tier


@pytest.fixture
def policy():
    """A function that changes fields of the planner's policy, for this test."""
    before = swap_policy()
    cache.clear()
    yield swap_policy
    swap_policy(**before)
    cache.clear()


@pytest.fixture(params=["cached", "streaming"])
def either_way(request, tier, policy):
    """Runs the test on each tier twice: the second time, small tensors take the path of huge ones."""
    if request.param == "streaming":
        policy(huge_from=0)
    return request.param


@pytest.fixture(params=["small", "large", "huge"])
def any_size(request, tier, policy):
    """Runs the test on each tier three times, as if its tensors had each size that has kernels of its own."""
    if request.param != "small":
        policy(**{f"{request.param}_from": 0})


@pytest.fixture
def rng(request):
    """Seeded by the test's name, so that a test draws the same cases whichever others run."""
    return np.random.default_rng([request.config.getoption("seed"), zlib.crc32(request.node.name.encode())])
