"""Packs batches inside the forked workers of a PyTorch DataLoader, straight into shared memory.

    python examples/data_loader.py

tensorpack's threads survive a fork: a child starts its own if it needs any.
"""

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

import tensorpack as tp

IMAGE = tp.Layout("hwc8", (3, 224, 224), "float16")


class Photos(Dataset):
    """Stands in for a folder of decoded pictures."""

    def __len__(self) -> int:
        return 30

    def __getitem__(self, index: int) -> torch.Tensor:
        return torch.randint(256, IMAGE.shape, dtype=torch.uint8, generator=torch.Generator().manual_seed(index))


def collate(photos: list[torch.Tensor]) -> torch.Tensor:
    # In shared memory, the batch reaches the main process without another copy.
    batch = torch.empty(len(photos), *IMAGE.storage_shape, dtype=torch.float16).share_memory_()
    for photo, out in zip(photos, batch, strict=True):
        tp.pack(photo, IMAGE, std=255, out=out)
    return batch


def main() -> None:
    photos = Photos()
    originals = np.stack([photos[index].numpy() for index in range(len(photos))])
    in_the_parent = tp.pack(
        originals, "hwc8", dtype="float16", std=255, threads=2
    )  # so that the fork has threads to lose
    loader = DataLoader(photos, batch_size=8, num_workers=2, collate_fn=collate, multiprocessing_context="fork")
    packed = torch.cat(list(loader)).numpy()

    expected = (originals.transpose(0, 2, 3, 1) / np.float32(255)).astype(np.float16)
    for result in (packed, in_the_parent):
        np.testing.assert_array_equal(result, np.pad(expected, [(0, 0), (0, 0), (0, 0), (0, 5)]))
    print(f"Packed {len(packed)} photos into {packed.shape} in 2 forked workers: same bytes as NumPy.")


if __name__ == "__main__":
    main()
