"""One thread packs camera frames into the slots of a queue while another consumes them.

Every buffer is allocated before the first frame. Packing releases the GIL, so the two threads overlap.
"""

import argparse
import threading
import tracemalloc

import numpy as np

import tensorpack as tp

HEIGHT, WIDTH = 360, 640
MODEL_INPUT = tp.Layout("nc1hwc0", (1, 3, HEIGHT, WIDTH), "float16")


def produce(frames: tp.BufferQueue, camera: np.ndarray, count: int) -> None:
    try:
        rgb = camera[..., ::-1]
        to_model = tp.plan(rgb, MODEL_INPUT, axes="HWC", std=255, threads=1)
        for number in range(count):
            camera.fill(number % 256)  # a real camera would write its next BGR frame here
            slot = frames.alloc(timeout=None)  # waits while the consumer is behind
            to_model(rgb, out=slot.array)
            frames.enqueue(slot)
    except BaseException as error:
        frames.close(error)  # the consumer raises it, instead of waiting forever
    else:
        frames.close()


def consume(frames: tp.BufferQueue) -> int:
    received = 0
    for slot in frames:
        # A real consumer would copy slot.array to the device. This one checks that it got the next frame.
        level = round(float(slot.array[0, 0, -1, -1, 0]) * 255)
        if level != received % 256:
            raise RuntimeError(f"Frame {received} has the level {level}.")
        frames.free(slot)
        received += 1
    return received


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=100)
    count = parser.parse_args().frames

    camera = np.empty((HEIGHT, WIDTH, 3), np.uint8)
    frames = tp.BufferQueue(MODEL_INPUT, count=3)
    producer = threading.Thread(target=produce, args=(frames, camera, count))

    tracemalloc.start()
    producer.start()
    try:
        received = consume(frames)
    finally:
        frames.close()  # if the consumer fails, this stops the producer
        producer.join()
    _, peak = tracemalloc.get_traced_memory()
    print(f"{received} frames of {MODEL_INPUT.nbytes} bytes arrived in order; at most {peak} bytes were allocated.")


if __name__ == "__main__":
    main()
