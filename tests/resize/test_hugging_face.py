"""One call gives what the image processors of three models give. Their settings are downloaded."""

import numpy as np
import pytest

import tensorpack as tp

pytestmark = pytest.mark.native

MODELS = {
    "microsoft/resnet-50": ("bicubic", {"fit": "crop-floor", "short_side": 256}),
    "google/vit-base-patch16-224": ("bilinear", {}),
    "facebook/dinov2-small": ("bicubic", {"fit": "crop-floor", "short_side": 256}),
}


@pytest.fixture(scope="module")
def transformers():
    torch = pytest.importorskip("torch")
    try:
        pytest.importorskip("torchvision")
    except RuntimeError:  # its CUDA build beside PyTorch's for CPUs lacks two operators, which no transform uses
        for name in "nms", "qnms":
            torch.library.define(f"torchvision::{name}", "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor")
    return pytest.importorskip("transformers")


@pytest.mark.parametrize(("library", "backend"), [("torch", "torchvision"), ("pillow", "pil")])
@pytest.mark.parametrize("model", MODELS)
def test_the_models_input_is_the_processors(transformers, model, library, backend, rng):
    try:
        processor = transformers.AutoImageProcessor.from_pretrained(model, backend=backend)
    except OSError as error:
        pytest.skip(f"{model} cannot be downloaded: {error}")
    filter, fit = MODELS[model]
    # Pillow 13 would stretch a much taller picture down first, and we always start across.
    portrait = (641, 427) if fit or library == "torch" else (431, 427)
    pictures = [rng.integers(0, 256, (*size, 3), np.uint8) for size in ((375, 500), portrait, (720, 1280), (97, 130))]
    expected = processor(pictures, return_tensors="np")["pixel_values"]

    mean, std = np.multiply(processor.image_mean, 255), np.multiply(processor.image_std, 255)
    layout, resize = tp.Layout("linear", (4, 3, 224, 224), "float32"), tp.Resize(f"{library}-{filter}", **fit)
    result = tp.pack(pictures, layout, axes="HWC", resize=resize, mean=mean, std=std)
    np.testing.assert_allclose(result, expected, rtol=0, atol=1e-6)
