"""`importance=`, and the encoders of the grid types. The gguf package decodes."""

import zlib

import numpy as np
import pytest
from ggml_cases import (
    GRIDS,
    NEED_IMPORTANCE,
    SIMPLE,
    USE_IMPORTANCE,
    awkward_values,
    expected_values,
    gaussian,
    need_libggml,
)

from ggml_peers import weighted_error
from support.checks import assert_same, check
from tensorpack import ggml
from tensorpack._native.kernels import registry

# libggml's weighted errors on `known_sample`, without and with its massive columns.
GGML_ERRORS = {
    "q4_0": (0.017264, 1.6125),
    "q4_1": (0.010466, 0.011263),
    "q5_0": (0.0042341, 1.5149),
    "q5_1": (0.0024622, 0.003106),
    "q2_K": (0.13723, 0.14034),
    "q3_K": (0.04627, 3.1011),
    "q4_K": (0.01088, 0.01187),
    "q5_K": (0.0028283, 0.0036968),
    "q6_K": (0.00070446, 0.1428),
    "iq4_nl": (0.012651, 0.043323),
    "iq4_xs": (0.012939, 0.04374),
    "iq1_s": (0.49796, 0.84874),
    "iq1_m": (0.36965, 0.53235),
    "iq2_xxs": (0.21918, 0.47319),
    "iq2_xs": (0.15977, 0.8675),
    "iq2_s": (0.12789, 0.37421),
    "iq3_xxs": (0.055101, 0.141),
    "iq3_s": (0.035882, 0.12442),
}


def known_sample(massive):
    """In some layers of a model, a few inputs are a thousand times the others. RandomState's stream is frozen."""
    random = np.random.RandomState(0)
    x, importance = random.standard_t(8, (24, 1024)), random.lognormal(0, 1, 1024)
    if massive:
        importance[[77, 600]] = 1e6, 3e4
        x[:, [77, 600]] /= 20
    return x.astype(np.float32), importance.astype(np.float32)


def round_trip(x, name, importance, **options):
    return expected_values(ggml.quantize(x, name, importance=importance, **options), name)


def error_of(x, name, importance):
    return weighted_error(round_trip(x, name, importance), x, importance)


@pytest.mark.parametrize("massive", [False, True])
@pytest.mark.parametrize("name", USE_IMPORTANCE)
def test_the_weighted_error_is_near_ggmls_or_below(name, massive):
    x, importance = known_sample(massive)
    assert error_of(x, name, importance) <= 1.03 * GGML_ERRORS[name][massive]


@pytest.mark.native
@pytest.mark.parametrize("name", [name for name in USE_IMPORTANCE if not name.startswith(("iq1", "iq2"))])
def test_the_recorded_errors_are_ggmls(name):
    """For the types left out, libggml first spends up to half a minute on tables."""
    for massive in (False, True):
        x, importance = known_sample(massive)
        error = weighted_error(expected_values(need_libggml().quantize(x, name, importance), name), x, importance)
        assert error == pytest.approx(GGML_ERRORS[name][massive], rel=1e-3)


@pytest.mark.parametrize("name", USE_IMPORTANCE)
def test_importance_moves_the_error_to_other_columns(name, rng):
    x, importance = gaussian(rng, 8, 512), rng.lognormal(0, 2, 512)
    assert error_of(x, name, importance) < 0.8 * weighted_error(round_trip(x, name, importance[::-1]), x, importance)


@pytest.mark.parametrize("name", USE_IMPORTANCE)
def test_every_tier_gives_the_portable_bytes(name, tier, rng):
    x, importance = awkward_values(rng), rng.lognormal(0, 4, 256) * (rng.random(256) < 0.9)
    data = ggml.quantize(x, name, importance=importance)
    assert np.isfinite(values := expected_values(data, name)).all()
    assert not values[~x.any(axis=1)].any()
    registry.select_tier("portable")
    assert_same(data, ggml.quantize(x, name, importance=importance))


def test_every_architecture_gives_the_same_bytes(tier):
    """The checksum was recorded on x86-64. It changes whenever a search is tuned."""
    random = np.random.RandomState(0)
    x = random.randint(-999, 1000, (4, 4, 512)).sum(axis=0).astype(np.float32) / np.float32(777)
    importance = random.randint(0, 30, 512) ** 4
    data = b"".join(ggml.quantize(x, name, importance=importance).tobytes() for name in USE_IMPORTANCE)
    assert zlib.crc32(data) == 0x753729B0


@pytest.mark.threads
@pytest.mark.parametrize(("name", "rows"), [("q4_1", 131), ("q3_K", 131), ("iq2_xs", 13)])
def test_thread_count_changes_nothing(name, rows, rng):
    x, importance = gaussian(rng, rows, 1792), rng.lognormal(0, 2, 1792)
    data = ggml.quantize(x, name, importance=importance, threads=1)
    for threads in (2, 5):
        assert_same(ggml.quantize(x, name, importance=importance, threads=threads), data)


@pytest.mark.parametrize("name", ["q5_0", "iq4_nl", "q4_K", "iq3_xxs", "iq1_m"])
def test_each_block_of_a_stack_meets_its_own_importance(name, tier, rng):
    size = ggml.traits(name).blck_size
    x, importance = gaussian(rng, 2, 2, 3, 3 * size), rng.uniform(0.1, 1, (2, 2, 3, size))
    importance[..., 0] = 1  # so that a block's greatest is its matrix's
    expected = np.empty((2, 2, 3, 3, ggml.traits(name).type_size), np.uint8)
    for i, j, block in np.ndindex(2, 2, 3):
        columns = x[i, j, :, block * size : (block + 1) * size]
        expected[i, j, :, block] = ggml.quantize(columns, name, importance=importance[i, j, block])
    for shape in ((2, 2, -1), (4, -1), (-1,)):
        check(ggml.quantize, x, name, importance=importance.reshape(shape), expected=expected.reshape(2, 2, 3, -1))


def test_importance_may_come_in_any_form_and_unit(rng):
    x, importance = gaussian(rng, 2, 3, 256), rng.integers(0, 200, 256)
    expected = ggml.quantize(x[1], "q4_K", importance=importance)
    forms = [importance.tolist(), importance[None], importance.astype(">f2"), np.repeat(importance, 2)[::2]]
    for form in [*forms, importance * 2.0**900, importance * 2.0**-1000]:
        assert_same(ggml.quantize(x, "q4_K", importance=form)[1], expected)
    assert_same(ggml.quantize(x[1, 2], "q4_K", importance=importance), expected[2])
    assert ggml.quantize(x[:0], "q4_K", importance=importance).shape == (0, 3, 144)


@pytest.mark.parametrize("name", [name for name in [*SIMPLE, "f16"] if name not in USE_IMPORTANCE])
def test_types_with_a_fixed_rule_ignore_it(name, rng):
    x = gaussian(rng, 2, 256)
    assert_same(ggml.quantize(x, name, importance=rng.random(256)), ggml.quantize(x, name))


@pytest.mark.parametrize("name", USE_IMPORTANCE)
def test_what_has_no_importance_is_still_encoded(name, rng):
    x, importance = gaussian(rng, 2, 16, 768), np.ones((2, 768))
    scattered, group, block = np.s_[3:256:7], np.s_[288:320], np.s_[512:]
    importance[0, scattered] = importance[0, group] = importance[0, block] = importance[1] = 0
    misses, usual = round_trip(x, name, importance) - x, round_trip(x, name, np.ones(768)) - x
    assert_same(misses[1], usual[1])
    assert misses[0, :, scattered].std() < x[0, :, scattered].std()
    for columns, most in ((scattered, 4), (group, 1.2), (block, 1.01)):
        assert misses[0, :, columns].std() < most * usual[0, :, columns].std()


@pytest.mark.parametrize("name", [name for name in GRIDS if name not in NEED_IMPORTANCE])
def test_grid_types_that_do_without_importance(name, tier, rng):
    x = gaussian(rng, 5, 768)
    error = weighted_error(expected_values(ggml.quantize(x, name), name), x, 1)
    assert error < 1.05 * error_of(x, name, np.ones(768))
