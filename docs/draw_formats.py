"""Draws the pictures of formats.md, with the code that a notebook uses: python docs/draw_formats.py"""

from pathlib import Path

import tensorpack as tp

FOLDER = Path(__file__).parent / "pictures"
# Shapes just large enough to show each format's blocks and padding.
LAYOUTS = [
    tp.Layout("linear", (3, 2, 4), "float32"),
    tp.Layout("chw2", (3, 2, 4), "float16"),
    tp.Layout("hwc8", (3, 2, 2), "float16"),
    tp.Layout("chw4", (6, 2, 3), "int8"),
    tp.Layout("chw16", (20, 2, 2), "float16"),
    tp.Layout("chw32", (35, 2, 2), "int8"),
    tp.Layout("dhwc8", (3, 2, 2, 2), "float16"),
    tp.Layout("cdhw32", (35, 2, 1, 2), "float16"),
    tp.Layout("hwc", (3, 2, 4), "uint8"),
    tp.Layout("dla_linear", (3, 2, 60), "int8"),
    tp.Layout("dla_hwc4", (3, 2, 3), "float16"),
    tp.Layout("hwc16", (20, 2, 2), "int8"),
    tp.Layout("dhwc", (3, 2, 2, 2), "float32"),
    tp.Layout("nc1hwc0", (1, 20, 2, 2), "float16"),
    tp.Layout("nc1hwc0_c04", (1, 3, 2, 3), "float16"),
    tp.Layout("ndc1hwc0", (1, 20, 2, 1, 2), "float16"),
    tp.Layout("fractal_z", (3, 20, 1, 1), "float16"),
    tp.Layout("fractal_z_3d", (3, 5, 2, 1, 1), "float16"),
    tp.Layout("fractal_nz", (3, 20), "float16"),
    tp.Layout("gptq", (3, 16), "uint4"),
    tp.Layout("awq", (16, 3), "uint4"),
    tp.Layout("marlin", (64, 16), "uint4"),
    tp.Layout("swizzle_128x4", (70, 6), "fp8"),
]

if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for layout in LAYOUTS:
        (FOLDER / f"{layout.format.name.lower()}.svg").write_text(layout._repr_svg_(), encoding="utf-8")
