"""Images and AIPP as NumPy expressions. Nothing here uses the package."""

import numpy as np

FORMATS = ("nv12", "nv21", "i420", "yv12", "nv16", "i422", "yuyv", "uyvy", "i444", "nv24", "AYUV444_U8", "RGB888_U8",
           "XRGB8888_U8", "ARGB8888_U8", "rgba", "bgr", "bgrx", "bgra", "YUV400_U8")  # fmt: skip
TEN_BIT = ("p010", "i010")
READABLE = (*TEN_BIT, *FORMATS)
CELLS = dict.fromkeys(("nv12", "nv21", "i420", "yv12", *TEN_BIT), (2, 2))
CELLS |= dict.fromkeys(("nv16", "i422", "yuyv", "uyvy"), (1, 2)) | dict.fromkeys(("i444", "nv24", "AYUV444_U8"), (1, 1))
MATRICES = {
    "bt601": ("298 0 409 298 -100 -208 298 516 0", "66 129 25 -38 -74 112 112 -94 -18", 16),
    "bt601-full": ("256 0 359 256 -88 -183 256 454 0", "77 150 29 -43 -85 128 128 -107 -21", 0),
    "bt709": ("298 0 459 298 -55 -136 298 541 0", "47 157 16 -26 -87 112 112 -102 -10", 16),
    "bt709-full": ("256 0 403 256 -48 -120 256 475 0", "55 183 19 -29 -99 128 128 -116 -12", 0),
    "bt2020": ("298 0 430 298 -48 -167 298 548 0", "58 149 13 -31 -81 112 112 -103 -9", 16),
    "bt2020-full": ("256 0 377 256 -42 -146 256 482 0", "67 174 15 -36 -92 128 128 -118 -10", 0),
}


def colour(x, matrix, input_bias=(0, 0, 0), output_bias=(0, 0, 0)):
    """uint16 components have ten bits."""
    matrix, unit = np.array(matrix, np.int64).reshape(3, 3), 4 if x.dtype == np.uint16 else 1
    sums = np.einsum("ij,njhw->nihw", matrix, x - unit * np.reshape(input_bias, (3, 1, 1)))
    return np.clip((sums + 128 * unit) // (256 * unit) + np.reshape(output_bias, (3, 1, 1)), 0, 255).astype(np.uint8)


def to_rgb(x, name, standard="bt601"):
    matrix, _, black = MATRICES[standard]
    return colour(x, list(map(int, matrix.split())), input_bias=(black, 128, 128)) if name in CELLS else x


def from_rgb(x, name, standard="bt601"):
    _, matrix, black = MATRICES[standard]
    return colour(x, list(map(int, matrix.split())), output_bias=(black, 128, 128)) if name in CELLS else x


def eight_bits(x):
    return np.minimum((x + 2) // 4, 255).astype(np.uint8) if x.dtype == np.uint16 else x


def cell_means(x, cell):
    """Each over the pixels that it has."""

    def sums(values):
        for axis, size in enumerate(cell, 1):
            values = np.add.reduceat(values, np.arange(0, values.shape[axis], size), axis, np.int64)
        return values

    counts = sums(np.ones_like(x))
    return ((sums(x) + counts // 2) // counts).astype(x.dtype)


def random_components(rng, name, batch, height, width):
    """(N, C, H, W) in the format's own colours, with chroma that is already shared."""
    shape = batch, 1 if name == "YUV400_U8" else 3, height, width
    x = rng.integers(0, 1024, shape, np.uint16) if name in TEN_BIT else rng.integers(0, 256, shape, np.uint8)
    down, across = CELLS.get(name, (1, 1))
    x[:, 1:] = x[:, 1:, ::down, ::across].repeat(down, 2).repeat(across, 3)[..., :height, :width]
    return x


def planes(x, name, spare=None):
    """Each plane as (N, rows, bytes). `spare` goes in place of X, alpha, and the bits and the luma that are unused."""

    def woven(*parts):
        return np.stack(parts, -1).reshape(*parts[0].shape[:2], -1)

    def words(samples, low_bit):
        unused = (spare or 0) % 64 << (0 if low_bit else 10)
        return np.ascontiguousarray(samples << low_bit | unused, "<u2").view(np.uint8)

    a = x[:, 0]
    if name == "YUV400_U8":
        return [a]
    b, c = (cell_means(x[:, index], CELLS.get(name, (1, 1))) for index in (1, 2))
    unused, alpha = (np.full_like(a, value if spare is None else spare) for value in (0, 255))
    left, right = a[..., ::2], np.concatenate([a, unused[..., :1]], -1)[..., 1::2]
    return {
        "nv12": lambda: [a, woven(b, c)],
        "nv16": lambda: [a, woven(b, c)],
        "nv24": lambda: [a, woven(b, c)],
        "nv21": lambda: [a, woven(c, b)],
        "i420": lambda: [a, b, c],
        "i422": lambda: [a, b, c],
        "i444": lambda: [a, b, c],
        "yv12": lambda: [a, c, b],
        "yuyv": lambda: [woven(left, b, right, c)],
        "uyvy": lambda: [woven(b, left, c, right)],
        "p010": lambda: [words(a, 6), words(woven(b, c), 6)],
        "i010": lambda: [words(a, 0), words(b, 0), words(c, 0)],
        "AYUV444_U8": lambda: [woven(alpha, a, b, c)],
        "ARGB8888_U8": lambda: [woven(alpha, a, b, c)],
        "XRGB8888_U8": lambda: [woven(a, b, c, unused)],
        "RGB888_U8": lambda: [woven(a, b, c)],
        "rgba": lambda: [woven(a, b, c, alpha)],
        "bgr": lambda: [woven(c, b, a)],
        "bgrx": lambda: [woven(c, b, a, unused)],
        "bgra": lambda: [woven(c, b, a, alpha)],
    }[name]()


def plane_shapes(name, height, width):
    blank = np.zeros((1, 3, height, width), np.uint16 if name in TEN_BIT else np.uint8)
    return [plane.shape[1:] for plane in planes(blank, name)]


def stored(x, name, align_height=1, align_width=1, spare=None, pitch=None, offsets=None):
    """The flat buffer. `spare` also goes in place of the padding's zeros. `pitch` is one for each plane."""
    batch, _, height, width = x.shape
    shapes = plane_shapes(name, height + -height % align_height, width + -width % align_width)
    if pitch:
        shapes = [(rows, row_bytes) for (rows, _), row_bytes in zip(shapes, pitch, strict=True)]
    sizes = [rows * row_bytes for rows, row_bytes in shapes]
    offsets = offsets or np.cumsum([0, *sizes[:-1]])
    images = np.full((batch, max(np.add(offsets, sizes))), spare or 0, np.uint8)
    for plane, offset, size, shape in zip(planes(x, name, spare), offsets, sizes, shapes, strict=True):
        for image, rows in zip(images, plane, strict=True):
            image[offset : offset + size].reshape(shape)[: len(rows), : rows.shape[1]] = rows
    return images.ravel()


def random_padding(rng, name, height, width):
    """Options that both `stored` and an ImageLayout take."""
    padding = {"align_height": int(rng.choice((1, 1, 2, 3, 16)))}
    if rng.random() < 0.6:
        return padding | {"align_width": int(rng.choice((1, 1, 3, 16, 128)))}
    unit, shapes = 2 if name in TEN_BIT else 1, plane_shapes(name, height + -height % padding["align_height"], width)
    padding["pitch"] = tuple(row_bytes + unit * int(rng.choice((0, 1, 5, 64))) for _, row_bytes in shapes)
    if rng.random() < 0.5:
        offsets, end = [0] * len(shapes), 0
        for index in rng.permutation(len(shapes)):
            offsets[index] = end + unit * int(rng.choice((0, 1, 100)))
            end = offsets[index] + shapes[index][0] * padding["pitch"][index]
        padding["offsets"] = tuple(offsets)
    return padding


@np.errstate(all="ignore")
def aipp(x, config, dtype):
    """The model's (N, C, H, W) input, from components in the order that the swaps leave them in."""

    def channels(prefix):
        return np.array([getattr(config, f"{prefix}_{index}") for index in range(x.shape[1])]).reshape(-1, 1, 1)

    if config.crop:
        x = x[:, :, config.load_start_pos_h :, config.load_start_pos_w :][
            :, :, : config.crop_size_h, : config.crop_size_w
        ]
    if config.csc_switch:
        bias = "input_bias" if "YU" in config.input_format else "output_bias"
        x = colour(
            x, [getattr(config, f"matrix_r{i}c{j}") for i in range(3) for j in range(3)], **{bias: channels(bias)}
        )
    if dtype == "float16":
        least, reciprocal = (channels(name).astype("f4").astype("f2") for name in ("min_chn", "var_reci_chn"))
        x = ((x - channels("mean_chn")).astype("f2") - least) * reciprocal
    elif dtype == "int8":
        x = np.clip(x - channels("mean_chn"), -128, 127).astype("i1")
    if config.padding:
        sides = (
            (config.top_padding_size, config.bottom_padding_size),
            (config.left_padding_size, config.right_padding_size),
        )
        x = np.pad(x, ((0, 0), (0, 0), *sides), constant_values=config.padding_value)
    return x


def nc1hwc0(x):
    lanes = np.zeros((len(x), 1, *x.shape[2:], 32 // x.itemsize), x.dtype)
    lanes[:, 0, ..., : x.shape[1]] = x.transpose(0, 2, 3, 1)
    return lanes
