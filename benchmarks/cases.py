"""What the layout and convert suites measure: tensors of the sizes that vision models take and give."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Case:
    verb: str  # pack, unpack, repack, or frame: pack a BGR uint8 HWC image as RGB
    format: str
    dtype: str  # of the packed side
    shape: tuple[int, ...]  # (N, C, H, W) or (N, C, D, H, W)
    plain_dtype: str | None = None  # where it differs
    options: dict[str, object] = field(default_factory=dict)
    source_format: str | None = None  # for repack
    plain_offset: int = 16  # bytes past a cache line's start, where large NumPy arrays begin
    cropped: bool = False  # the plain array is a slice of one with longer rows

    def __str__(self) -> str:
        formats = ">".join(filter(None, (self.source_format, self.format)))
        dtypes = "/".join(filter(None, (self.plain_dtype, self.dtype)))
        placement = " cropped" * self.cropped + f" +{self.plain_offset}" * (self.plain_offset != 16)
        return f"{self.verb} {formats} {dtypes} {'x'.join(map(str, self.shape))}{placement}"


IMAGENET = {"mean": (123.675, 116.28, 103.53), "std": (58.395, 57.12, 57.375)}

_BOTH_WAYS = {
    "chw2": [("float16", (1, 64, 112, 112))],
    "hwc8": [("float16", (1, 3, 640, 640)), ("float16", (1, 256, 56, 56))],
    "chw4": [("int8", (1, 3, 640, 640))],
    "chw16": [("float16", (1, 255, 80, 80)), ("float16", (1, 64, 128, 128))],
    "chw32": [
        ("int8", (1, 256, 56, 56)),
        ("int8", (1, 3, 640, 640)),
        ("int8", (8, 2048, 7, 7)),
        ("float32", (1, 256, 56, 56)),
        ("float16", (32, 256, 56, 56)),
    ],
    "dhwc8": [("float16", (1, 20, 16, 56, 56))],
    "cdhw32": [("int8", (1, 48, 16, 56, 56))],
    "hwc": [("uint8", (1, 3, 1080, 1920)), ("float32", (1, 3, 640, 640)), ("float32", (8, 64, 128, 128))],
    "dla_linear": [("float16", (4, 255, 20, 20))],
    "dla_hwc4": [("int8", (2, 3, 300, 300)), ("float16", (1, 3, 640, 640))],
    "hwc16": [("int8", (1, 80, 160, 160))],
    "dhwc": [("float32", (1, 4, 32, 96, 96))],
}

LAYOUT = [
    *(
        Case(verb, format, dtype, shape)
        for format, tensors in _BOTH_WAYS.items()
        for dtype, shape in tensors
        for verb in ("pack", "unpack")
    ),
    Case("repack", "hwc16", "int8", (1, 80, 160, 160), source_format="chw32"),
    Case("repack", "chw32", "int8", (1, 128, 80, 80), source_format="chw4"),
    Case("repack", "chw16", "float16", (1, 144, 80, 80), source_format="hwc8"),
    Case("repack", "hwc8", "float16", (1, 64, 112, 112), source_format="chw2"),
]

CONVERT = [
    Case("frame", "linear", "float32", (1, 3, 640, 640), "uint8", IMAGENET),
    Case("frame", "linear", "float16", (1, 3, 608, 608), "uint8", IMAGENET),
    Case("frame", "dla_hwc4", "float16", (1, 3, 640, 640), "uint8", {"std": 255.0}),
    Case("frame", "dla_hwc4", "int8", (1, 3, 1080, 1920), "uint8", IMAGENET | {"scale": 0.0208}),
    Case("frame", "hwc8", "float16", (1, 3, 640, 640), "uint8", IMAGENET),
    Case("pack", "chw16", "float16", (1, 144, 80, 80), "float32"),
    Case("pack", "dla_hwc4", "float16", (1, 3, 640, 640), "float32"),
    Case("pack", "chw32", "int8", (1, 256, 56, 56), "float32", {"scale": 0.03}),
    Case("pack", "chw4", "int8", (8, 3, 224, 224), "float32", {"scale": 0.03}),
    Case("unpack", "chw16", "float16", (1, 255, 80, 80), "float32"),
    Case("unpack", "chw32", "int8", (1, 255, 80, 80), "float32", {"scale": 0.03}),
    Case("unpack", "dla_linear", "int8", (8, 64, 32, 60), "float32", {"scale": 0.03}),
]

SUITES = {"layout": LAYOUT, "convert": CONVERT}
