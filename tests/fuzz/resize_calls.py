"""Random sizes and boxes for the native code that resamples: sound ones against the oracle, and then absurd ones."""

import contextlib

import image_oracle
import numpy as np
from native_calls import ODD_VALUES, Call, check_damaged, planning_for, random_layout, sometimes

import tensorpack as tp
from support.checks import check
from support.guards import GARBAGE, Guarded
from support.layouts import VOLUME_FORMATS
from support.numerics import encode
from support.resizing import FILTERS, FITS, batch_of, random_boxes, random_how, random_picture, random_side
from support.samples import choose
from tensorpack._api.conversion import Options
from tensorpack._api.resizing import resizer_for
from tensorpack._native.kernels import registry

EDGES = [0, 1, -1, 2, 7, 63, 64, 65, 2**20, 2**20 + 1, 2**28, 2**31, -(2**31), 2**62, 2**63 - 1, -(2**63)]


def sound_call(rng):
    if sometimes(rng):
        name, size = choose(rng, image_oracle.READABLE), (random_side(rng, 40), random_side(rng, 800))
        x = image_oracle.random_components(rng, name, 1, *size)
        picture, source = image_oracle.to_rgb(x, name)[0].transpose(1, 2, 0), image_oracle.stored(x, name)
        verb, arguments, options = tp.repack, [tp.ImageLayout(name, *size)], {}
    else:
        picture = source = random_picture(rng, random_side(rng, 60), random_side(rng, 700), choose(rng, (1, 3, 3, 4)))
        verb, arguments, options = tp.pack, [], {"axes": "HWC"}
    shape = int(rng.integers(1, 5)), picture.shape[2], random_side(rng, 40), random_side(rng, 140)
    boxes, windows = random_boxes(rng, picture.shape[:2], rng.integers(shape[0] + 1))
    crops, options["crops"] = (
        ([picture[window] for window in windows], boxes) if sometimes(rng, 0.7) else ([picture], None)
    )
    how = random_how(rng, [crop.shape[:2] for crop in crops], shape[2:], shape[1])
    dtype, values = choose(rng, (("u1", {}), ("f2", {"mean": 99, "std": 7}), ("i1", {"scale": 2, "zero_point": -9})))
    layout, store = random_layout(rng, shape, np.dtype(dtype))
    if layout.format.name in VOLUME_FORMATS:  # whose axes these are not
        return sound_call(rng)
    batch = batch_of(crops, shape, how, lambda pixels: encode(pixels, dtype, **values), values.get("zero_point", 0))
    options |= {"resize": tp.Resize(**how), "threads": choose(rng, (None, 1, 3)), **values}
    return Call(verb, source, (*arguments, layout), store(batch).reshape(layout.storage_shape), options)


def edge(rng):
    return choose(rng, EDGES) if sometimes(rng) else int(rng.integers(-3, 90))


def check_absurd_numbers(rng, call):
    """They are refused before anything is written, or the call stays inside its buffers."""
    side = choose(rng, ("start", "end"))
    source, out = Guarded(call.source, side).holding(call.source), Guarded(call.expected, side)
    crops = [[edge(rng) for _ in range(4)] for _ in range(rng.integers(3))]
    fit = choose(rng, FITS) if sometimes(rng) else [edge(rng) for _ in range(4)]
    # PyTorch's filters go through every scaled pixel, kept or not, which for these takes too long.
    filter = choose(rng, [name for name in FILTERS if not name.startswith("torch")])
    try:
        resize = tp.Resize(filter, fit=fit, short_side=edge(rng) if "crop" in fit else None)
        call.verb(source, *call.arguments, **call.options | {"resize": resize, "crops": crops, "out": out.array})
    except tp.LayoutError:
        assert (out.array.view(np.uint8) == GARBAGE).all(), "out was written"
    out.assert_nothing_else_written()


def check_entry_point(rng):
    """The native call must not rely on Python's checks for staying inside its buffers."""
    layout = tp.Layout("linear", (2, 3, 5, 70), "float32")
    resizer = resizer_for(
        "pack", layout, tp.Resize(choose(rng, FILTERS), fit="letterbox"), None, None, None, None, True, False
    )
    native, _, table, _ = resizer.bind(Options())
    picture, out = Guarded(np.empty((3, 9, 80), np.uint8)).holding(0), Guarded(layout.empty())
    boxes = np.array([[edge(rng) for _ in range(4)] for _ in range(2)])
    sources = [picture[:2], picture[0], picture[:, :0], picture.view("i1"), (picture, picture), (None, ()), picture]
    crops = [boxes, boxes.astype("i4"), boxes.byteswap().view(">i8"), boxes[:, :3], boxes[:, ::-1], boxes[0], None]
    for _ in range(10):
        source, box = (choose(rng, ODD_VALUES if sometimes(rng, 0.1) else values) for values in (sources, crops))
        with contextlib.suppress(ValueError, TypeError, IndexError):
            native.run([source] * choose(rng, (1, 1, 3)), box, out.array, 1, table, choose(rng, (None, b"", bytes(12))))
    out.assert_nothing_else_written()


def resize_calls(random):
    rng = np.random.default_rng(random.getrandbits(64))
    call = sound_call(rng)
    sizes = {limit: 0 for limit in ("large_from", "huge_from") if sometimes(rng)}
    with planning_for(choose(rng, registry.supported_tiers()), choose(rng, registry.tunings()), sizes):
        check(call.verb, call.source, *call.arguments, expected=call.expected, **call.options)
        for _ in range(4):
            check_absurd_numbers(rng, call)
        if sometimes(rng):
            check_damaged(rng, call)
            check_entry_point(rng)
