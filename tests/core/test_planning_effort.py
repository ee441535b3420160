"""What must not be planned again, and what must not make planning run away."""

import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same
from support.layouts import Notation, vendor_pack
from support.samples import random_bits
from tensorpack import _cache as cache
from tensorpack._native.description import Pipeline, Plane, Source, Stage
from tensorpack._native.plan.planner import Planner, plans_made


def plans_for(calls):
    cache.clear()
    before = plans_made()
    for call in calls:
        call()
    return plans_made() - before


def test_a_moving_cell_is_planned_once(rng):
    x = random_bits(rng, (1, 255, 20, 20), "int8")
    stored, layout = vendor_pack(x, "CHW32"), tp.Layout("chw32", x.shape, "int8")

    def read(row, column):
        region = np.s_[:, 85:170, row : row + 1, column : column + 1]
        assert_same(tp.unpack(stored, layout, region=region, scale=0.5), x[region] * np.float32(0.5))

    assert plans_for(lambda at=at: read(*divmod(at, 20)) for at in range(400)) == 1


def test_a_moving_window_is_planned_once_for_each_place_in_a_chroma_cell(rng):
    camera = tp.ImageLayout("nv12", 48, 64)
    frame = random_bits(rng, (camera.nbytes,), "uint8")
    whole = tp.unpack(frame, camera)

    def read(top, left):
        region = np.s_[..., top : top + 16, left : left + 20]
        assert_same(tp.unpack(frame, camera, region=region), whole[region])

    assert plans_for(lambda at=at: read(at % 31, at % 43) for at in range(200)) == 4


def test_new_option_values_plan_nothing():
    x = np.ones((1, 3, 8, 8), "float32")
    assert plans_for(lambda s=s: tp.pack(x, "chw4", dtype="int8", scale=s) for s in np.linspace(1, 2, 50)) == 1


def test_a_value_for_each_of_many_channels_is_checked_once(monkeypatch):
    x, scale = np.ones((40_000, 4), "int8"), np.linspace(1, 2, 40_000, dtype="float32")

    def read():
        return tp.unpack(x, "linear", x.shape, scale=scale, channel_axis=0)

    assert plans_for([read]) == 1
    monkeypatch.setattr("tensorpack._api.recipe.checked_options", None)
    assert_same(read(), x * scale[:, None])
    monkeypatch.undo()
    scale[31_234] = 7
    assert_same(read(), x * scale[:, None])


def test_blocks_that_cut_each_other_to_bits_make_few_steps(rng):
    x = random_bits(rng, (1, 64, 64, 64), "int8")
    sevens = tp.Layout(tp.Format("NCHW7c7h7w"), x.shape, x.dtype)
    plan = tp.plan(sevens, tp.Format("NCHW8c8h8w"))
    assert plan.explain().count("\n") < 300
    assert_same(plan(Notation("NCHW7c7h7w", "NCHW").pack(x)).ravel(), Notation("NCHW8c8h8w", "NCHW").pack(x))


def description(stride=1, kernel="scan"):
    source = Source((8,), None, np.dtype("uint8"), (), (Plane([(0, 1, 8, stride)]),))
    return Pipeline(source, [Stage(kernel, 0)], None)


def test_an_unknown_kernel_is_an_error():
    with pytest.raises(ValueError, match="no kernel 'scam'"):
        Planner(description(kernel="scam"))


def test_offsets_that_would_wrap_round_are_refused():
    with pytest.raises(OverflowError, match="too large to plan"):
        Planner(description(stride=2**60)).prepare(None)
    Planner(description(stride=2**40)).prepare(None)
