"""One slot's trip through a BufferQueue, as a multiple of a put and a get on a queue.Queue."""

import argparse
import queue
from pathlib import Path

import tensorpack as tp
import timing

TARGET = 3.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, help="also save the results here")
    arguments = parser.parse_args()

    plain, ordered, in_place = queue.Queue(), tp.BufferQueue(1024, 4), tp.BufferQueue(1024, 4, depth=0)
    kept = tp.Slot()

    def put_and_get():
        plain.put(kept)
        plain.get()

    def trip():
        ordered.enqueue(ordered.alloc())
        ordered.free(ordered.dequeue())

    def trip_with_timeouts():
        ordered.enqueue(ordered.alloc(timeout=1), timeout=1)
        ordered.free(ordered.dequeue(timeout=1))

    def trip_in_place():
        in_place.alloc(kept)
        in_place.enqueue(kept)
        in_place.dequeue(kept)
        in_place.free(kept)

    trips = {"returned slots": trip, "with timeouts": trip_with_timeouts, "in place": trip_in_place}
    seconds = timing.best_seconds({"queue.Queue": put_and_get, **trips}, rounds=50)
    ratios = {name: seconds[name] / seconds["queue.Queue"] for name in trips}
    print(f"{timing.machine()}. Times a put and a get ({seconds['queue.Queue'] * 1e6:.2f} us); the target is {TARGET}.")
    for name, ratio in ratios.items():
        print(f"{name:16}{ratio:5.2f}")
    timing.write_json(arguments.json, ratios)


if __name__ == "__main__":
    main()
