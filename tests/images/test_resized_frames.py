"""Every format and geometry with `resize=` and `crops=`."""

import image_oracle as oracle
import numpy as np
import pytest

import tensorpack as tp
from support.checks import check
from support.resizing import batch_of, random_boxes, random_how, random_side


def crops_of(rng, picture, height, width):
    """Options that cut two crops from a (C, H, W) picture, and the batch that they give."""
    boxes, windows = random_boxes(rng, picture.shape[1:], 2)
    crops = [picture.transpose(1, 2, 0)[window] for window in windows]
    how = random_how(rng, [crop.shape[:2] for crop in crops], (height, width), len(picture))
    return {"resize": tp.Resize(**how), "crops": boxes}, batch_of(crops, (2, len(picture), height, width), how)


@pytest.mark.parametrize("name", oracle.READABLE)
def test_from_odd_and_padded_frames(name, tier, rng):
    for size in (random_side(rng, 20), random_side(rng, 700)), (7, 513):
        padding, x = oracle.random_padding(rng, name, *size), oracle.random_components(rng, name, 1, *size)
        buffer = oracle.stored(x, name, spare=77, **padding)
        camera = tp.ImageLayout(name, *size, standard="bt2020", **padding)
        options, batch = crops_of(rng, oracle.to_rgb(x, name, "bt2020")[0], 9, 40)
        check(tp.repack, buffer, camera, tp.Layout("linear", batch.shape, "uint8"), expected=batch, **options)
        if name in oracle.CELLS:
            options, luma = crops_of(rng, oracle.eight_bits(x)[0, :1], 9, 40)
            check(tp.repack, buffer, camera, tp.ImageLayout("gray", 9, 40, batch=2), expected=luma.ravel(), **options)


@pytest.mark.parametrize("name", oracle.FORMATS)
def test_into_odd_and_padded_frames(name, tier, rng):
    for size in (random_side(rng, 20), random_side(rng, 200)), (67, 131):
        padding = oracle.random_padding(rng, name, *size)
        layout = tp.ImageLayout(name, *size, batch=2, **padding)
        picture = rng.integers(0, 256, (layout.shape[1], 20, 50), np.uint8)
        options, batch = crops_of(rng, picture, *size)
        check(
            tp.pack, picture, layout, expected=oracle.stored(oracle.from_rgb(batch, name), name, **padding), **options
        )
