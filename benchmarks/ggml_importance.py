"""Compares quantizing with importance to llama.cpp's: each encoder's speed and error, or the whole command's time.

    python examples/safetensors_to_gguf.py HuggingFaceTB/SmolLM2-135M-Instruct model.gguf --type bf16
    llama-imatrix -m model.gguf -f TEXT -o importance.gguf
    python benchmarks/ggml_importance.py encoders model.gguf importance.gguf [--types q4_K ...] [--rows N]
    python benchmarks/ggml_importance.py command model.gguf importance.gguf [--threads N]

`encoders` runs on one thread, on rows from the matrices that fit every type. `command` makes Q4_K_M, and is meant for a
model of 500 million weights or more. ggml_peers.py says where llama.cpp comes from. The exit status is 1 if a target
was missed.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gguf
import numpy as np

import ggml_peers
import timing
from tensorpack import ggml

# Each family's types, and the least geometric mean of their speeds as a multiple of libggml's.
FAMILIES = {
    "q4 and q5": (("q4_0", "q4_1", "q5_0", "q5_1"), 1),
    "K and iq4": (("q2_K", "q3_K", "q4_K", "q5_K", "q6_K", "iq4_nl", "iq4_xs"), 8),
    "Grid": (("iq1_s", "iq1_m", "iq2_xxs", "iq2_xs", "iq2_s", "iq3_xxs", "iq3_s"), 3),
}
MOST_ERROR_RATIO, LEAST_COMMAND_RATIO = 1.03, 5
MOST_MATRICES = 30

Matrix = tuple[np.ndarray, np.ndarray]  # weights and their importance


def sample_matrices(options: argparse.Namespace) -> list[Matrix]:
    importance = ggml.read_importance(options.importance)
    tensors = [
        tensor
        for tensor in gguf.GGUFReader(options.model).tensors
        if tensor.name in importance and len(tensor.shape) == 2 and tensor.shape[0] % 256 == 0
    ]
    matrices = []
    for tensor in tensors[:: -(-len(tensors) // MOST_MATRICES)]:
        rows = tensor.data[:: max(len(tensor.data) // options.rows, 1)]
        matrices.append((ggml.dequantize(rows, tensor.tensor_type), importance[tensor.name]))
    return matrices


def measure(name: str, matrices: list[Matrix]) -> tuple[np.ndarray, np.ndarray]:
    """CPU seconds and weighted errors: for each matrix, ours and then libggml's."""
    library = ggml_peers.libggml()
    encoders = (
        lambda x, importance: ggml.quantize(x, name, importance=importance, threads=1),
        lambda x, importance: library.quantize(x, name, importance),
    )
    for encode in encoders:
        encode(matrices[0][0][:1], matrices[0][1])  # libggml builds its tables in the first call
    seconds, errors = np.zeros((2, len(matrices), 2))
    for row, (x, importance) in enumerate(matrices):
        for column, encode in enumerate(encoders):
            start = time.process_time()
            data = encode(x, importance)
            seconds[row, column] = time.process_time() - start
            errors[row, column] = ggml_peers.weighted_error(library.dequantize(data, name), x, importance)
    return seconds, errors


def encoders(options: argparse.Namespace) -> bool:
    matrices, missed = sample_matrices(options), False
    count = sum(x.size for x, _ in matrices)
    print(f"{timing.machine()}, one thread, {count:,} weights of {len(matrices)} matrices\n")
    print("| Type | Melem/s | x libggml | Weighted error over libggml's | In the median matrix | In the worst |")
    print("|---" * 6 + "|")
    means = []
    for family, (names, target) in FAMILIES.items():
        speeds = []
        for name in (name for name in names if name in (options.types or names)):
            seconds, errors = measure(name, matrices)
            ours, theirs = seconds.sum(axis=0)
            error, each = np.divide(*errors.sum(axis=0)), np.divide(*errors.T)
            speeds.append(theirs / ours)
            missed |= error > MOST_ERROR_RATIO
            cells = (
                f"{count / ours / 1e6:.0f} | {speeds[-1]:.1f} | {error:.3f} | {np.median(each):.3f} | {each.max():.3f}"
            )
            print(f"| {name} | {cells} |" + " MISSED" * bool(error > MOST_ERROR_RATIO), flush=True)
        if speeds:
            mean = statistics.geometric_mean(speeds)
            means.append(f"{family} types: {mean:.1f} times libggml in the geometric mean (at least {target})")
            missed |= mean < target
    print("", *means, sep="\n")
    return missed


def command(options: argparse.Namespace) -> bool:
    seconds, types, threads = {}, {}, str(options.threads)
    with open(options.model, "rb") as file:
        while file.read(1 << 24):  # so that neither is the first to read it from disk
            pass
    with tempfile.TemporaryDirectory(dir=options.model.parent) as folder:
        model, importance, output = options.model, options.importance, Path(folder, "output.gguf")
        flags = ["-t", "Q4_K_M", "--importance", importance, "--threads", threads, "-o", output]
        theirs = ggml_peers.llama_program("llama-quantize")
        lines = {
            "tensorpack": [sys.executable, "-m", "tensorpack", "quantize", model, *flags],
            "llama-quantize": [theirs, "--imatrix", importance, model, output, "Q4_K_M", threads],
        }
        print(f"{timing.machine()}, {threads} thread(s)")
        for label, line in lines.items():
            before, start = os.times(), time.perf_counter()
            subprocess.run(line, check=True, capture_output=True)
            seconds[label] = time.perf_counter() - start
            used = sum(os.times()[2:4]) - sum(before[2:4])
            tensors = gguf.GGUFReader(output).tensors
            types[label] = {tensor.name: tensor.tensor_type for tensor in tensors}
            weights = sum(tensor.n_elements for tensor in tensors)
            print(f"{label}: {seconds[label]:.1f} s, {used:.1f} s of CPU, {weights:,} weights", flush=True)
            output.unlink()
    ratio, same = seconds["llama-quantize"] / seconds["tensorpack"], types["llama-quantize"] == types["tensorpack"]
    print(f"{ratio:.1f} times as fast (at least {LEAST_COMMAND_RATIO}); the types are {'equal' if same else 'UNEQUAL'}")
    return ratio < LEAST_COMMAND_RATIO or not same


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["encoders", "command"])
    parser.add_argument("model", type=Path)
    parser.add_argument("importance", type=Path)
    parser.add_argument("--types", nargs="+", choices=[name for names, _ in FAMILIES.values() for name in names])
    parser.add_argument("--rows", type=int, default=192, help="of each matrix (default: %(default)s)")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    options = parser.parse_args()
    if ggml_peers.libggml() is None:
        parser.error("GGML_LIB_DIR is not set; see ggml_peers.py")
    return int(encoders(options) if options.what == "encoders" else command(options))


if __name__ == "__main__":
    sys.exit(main())
