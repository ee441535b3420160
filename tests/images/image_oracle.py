"""Images and AIPP as NumPy expressions. Nothing here uses the package."""

import numpy as np

FORMATS = ("nv12", "nv21", "i420", "nv16", "yuyv", "AYUV444_U8", "RGB888_U8", "XRGB8888_U8", "ARGB8888_U8",
           "bgr", "bgrx", "YUV400_U8")  # fmt: skip
CELLS = {"nv12": (2, 2), "nv21": (2, 2), "i420": (2, 2), "nv16": (1, 2), "yuyv": (1, 2), "AYUV444_U8": (1, 1)}
MATRICES = {
    "bt601": ("298 0 409 298 -100 -208 298 516 0", "66 129 25 -38 -74 112 112 -94 -18", 16),
    "bt601-full": ("256 0 359 256 -88 -183 256 454 0", "77 150 29 -43 -85 128 128 -107 -21", 0),
    "bt709": ("298 0 459 298 -55 -136 298 541 0", "47 157 16 -26 -87 112 112 -102 -10", 16),
    "bt709-full": ("256 0 403 256 -48 -120 256 475 0", "55 183 19 -29 -99 128 128 -116 -12", 0),
}


def colour(x, matrix, input_bias=(0, 0, 0), output_bias=(0, 0, 0)):
    matrix = np.array(matrix, np.int64).reshape(3, 3)
    sums = np.einsum("ij,njhw->nihw", matrix, x - np.reshape(input_bias, (3, 1, 1)))
    return np.clip(((sums + 128) >> 8) + np.reshape(output_bias, (3, 1, 1)), 0, 255).astype(np.uint8)


def to_rgb(x, name, standard="bt601"):
    matrix, _, black = MATRICES[standard]
    return colour(x, list(map(int, matrix.split())), input_bias=(black, 128, 128)) if name in CELLS else x


def from_rgb(x, name, standard="bt601"):
    _, matrix, black = MATRICES[standard]
    return colour(x, list(map(int, matrix.split())), output_bias=(black, 128, 128)) if name in CELLS else x


def cell_means(x, cell):
    n, h, w = x.shape
    count = cell[0] * cell[1]
    sums = x.reshape(n, h // cell[0], cell[0], w // cell[1], cell[1]).sum((2, 4), dtype=np.int64)
    return ((sums + count // 2) // count).astype(np.uint8)


def random_components(rng, name, batch, height, width):
    """(N, C, H, W) in the format's own colours, with chroma that is already shared."""
    x = rng.integers(0, 256, (batch, 1 if name == "YUV400_U8" else 3, height, width), np.uint8)
    down, across = CELLS.get(name, (1, 1))
    x[:, 1:] = x[:, 1:, ::down, ::across].repeat(down, 2).repeat(across, 3)
    return x


def planes(x, name, spare=None):
    """Each plane as (N, rows, bytes). `spare` goes in place of X and alpha."""

    def woven(*parts):
        return np.stack(parts, -1).reshape(*parts[0].shape[:2], -1)

    a = x[:, 0]
    if name == "YUV400_U8":
        return [a]
    b, c = (cell_means(x[:, index], CELLS.get(name, (1, 1))) for index in (1, 2))
    unused, alpha = (np.full_like(a, value if spare is None else spare) for value in (0, 255))
    return {
        "nv12": lambda: [a, woven(b, c)],
        "nv16": lambda: [a, woven(b, c)],
        "nv21": lambda: [a, woven(c, b)],
        "i420": lambda: [a, b, c],
        "yuyv": lambda: [woven(a[..., ::2], b, a[..., 1::2], c)],
        "AYUV444_U8": lambda: [woven(alpha, a, b, c)],
        "ARGB8888_U8": lambda: [woven(alpha, a, b, c)],
        "XRGB8888_U8": lambda: [woven(a, b, c, unused)],
        "RGB888_U8": lambda: [woven(a, b, c)],
        "bgr": lambda: [woven(c, b, a)],
        "bgrx": lambda: [woven(c, b, a, unused)],
    }[name]()


def stored(x, name, align_height=1, align_width=1, spare=None):
    """The flat buffer. `spare` also goes in place of the padding's zeros."""
    batch, _, height, width = x.shape
    rows, columns = -(-height // align_height) * align_height, -(-width // align_width) * align_width
    padded = []
    for plane in planes(x, name, spare):
        room = np.full(
            (batch, plane.shape[1] * rows // height, plane.shape[2] * columns // width), spare or 0, np.uint8
        )
        room[:, : plane.shape[1], : plane.shape[2]] = plane
        padded.append(room.reshape(batch, -1))
    return np.concatenate(padded, 1).ravel()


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
