"""The sweep's random cases. Each suite is a function that draws one from a `random.Random`."""

from functools import partial

from . import pictures, tensors, types, weights

SUITES = {
    "layout": partial(tensors.draw, convert=False),
    "convert": partial(tensors.draw, convert=True),
    "types": types.draw,
    "images": pictures.draw_image,
    "resize": pictures.draw_resize,
    "blocks": weights.draw,
}
