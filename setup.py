"""Builds every .pyx as an extension, and every .cpp once for each of its SIMD tiers, with that tier's flags."""

import hashlib
import json
import os
import re
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import Cython
import numpy
from Cython.Compiler.Main import compile as translate
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

PACKAGE = Path("tensorpack")
KERNELS = PACKAGE / "_native" / "kernels"
# Not setuptools' own folder, which is a new one for each editable install.
BUILD = Path("build", f"objects.{sysconfig.get_platform()}-{sys.implementation.cache_tag}")
DIRECTIVES = {"language_level": 3, "boundscheck": False, "wraparound": False, "cdivision": True}
# Cython's own function type and pickling would add half to the time that each module takes to compile.
DIRECTIVES |= {"binding": False, "auto_pickle": False}

# Contraction would fuse a multiply and an add on some tiers only, and all must give the same bytes.
COMMON_FLAGS = ["-std=c++17", "-g0", "-ffp-contract=off", "-fno-strict-aliasing", "-fvisibility=hidden"]
# The kernels are unrolled and specialised by hand. -O3 takes a quarter longer for nothing, and -O1 spills their arrays.
KERNEL_FLAGS = ["-O2", "-ftree-vectorize", "-fpeel-loops"]
AVX2_FLAGS = ["-mavx2", "-mfma", "-mf16c"]
AVX512_FLAGS = [*AVX2_FLAGS, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mavx512vbmi"]
# An architecture's first tier has every kernel. A later one has only the .cpp files in folders of its name.
TIERS = {
    "x86_64": {"avx2": AVX2_FLAGS, "avx512": AVX512_FLAGS},
    # GCC's early scheduling would hoist a transpose's loads until they spill. Clang ignores the flag.
    "aarch64": {"neon": ["-fno-schedule-insns"]},
}
TIERS["arm64"] = TIERS["aarch64"]
LATER_TIERS = {tier for ladder in TIERS.values() for tier in list(ladder)[1:]}
# The modules whose loops go over elements, and so need vectorising.
NUMERIC = (KERNELS, PACKAGE / "ggml")
# ggml's scalar codecs leave their unrolling to the compiler. The others spend their time in Python's API.
LEVELS = {"codecs": "-O3", "dlpack": "-O1", "memory": "-O1", "passes": "-O1", "region": "-O1"}


def tiers_for_target() -> dict[str, list[str]]:
    """Tier name to compiler flags, for the machine that the build is for."""
    possible = TIERS.get(sysconfig.get_platform().rpartition("-")[2], {})
    # Test builds save time by leaving out the tiers that they will not run.
    left_out = os.environ.get("TENSORPACK_SKIP_TIERS", "").split(",")
    return {tier: flags for tier, flags in possible.items() if tier not in left_out}


tiers = tiers_for_target()
last_flags = [f"-DTP_HAS_{tier.upper()}" for tier in tiers]
# For tests on a CPU without AVX-512: a header that supplies its intrinsics on top of AVX2.
if emulation := os.environ.get("TENSORPACK_AVX512_EMULATION"):
    tiers["avx512"] = [*AVX2_FLAGS, "-Wno-psabi", "-include", emulation]
    last_flags += ["-DTP_AVX512_EMULATED", "-O1"]  # nothing in this build is timed


def refresh(product: Path, recipe: object, make: Callable[[], Iterable[str]]) -> None:
    """Calls `make`, which gives the files that it read, unless they and the recipe are as they were the last time.

    It goes by contents, and by the tools' versions: an isolated build gets the same tools with new paths and times.
    """

    def state(files: Iterable[str]) -> dict[str, object]:
        digests = {file: hashlib.sha256(Path(file).read_bytes()).hexdigest() for file in files if Path(file).exists()}
        return {"recipe": repr((recipe, sys.version, Cython.__version__, numpy.__version__)), "files": digests}

    record = product.with_name(f"{product.name}.json")
    if product.exists() and record.exists() and (last := json.loads(record.read_text())) == state(last["files"]):
        return
    record.unlink(missing_ok=True)
    product.parent.mkdir(parents=True, exist_ok=True)
    record.write_text(json.dumps(state(make())))


def prerequisites(rule: Path) -> list[str]:
    """The files that a make rule names after its target."""
    text = rule.read_text().replace("\\\n", "")
    return [file.replace("\\ ", " ") for file in re.findall(r"(?:\\ |\S)+", text)[1:]]


def with_cimports(files: list[Path]) -> set[Path]:
    """Those that exist, and all of ours that they cimport. Cython's own list misses `from package cimport module`."""
    found = set()
    while files:
        if (file := files.pop()) not in found and file.exists():
            found.add(file)
            for origin, names in re.findall(r"^from (\S+) cimport (\([^)]*|.*)", file.read_text("utf-8"), re.MULTILINE):
                base = Path(*origin.split("."))
                files += [base.with_suffix(".pxd"), *(base / f"{name}.pxd" for name in re.findall(r"\w+", names))]
    return found


def translated(module: Path) -> Path:
    """The C++ that Cython makes of a .pyx. It runs in this process, since it takes longer to start than to work."""
    product = BUILD / module.with_suffix(".cpp")

    def make() -> list[str]:
        if translate(str(module), output_file=str(product), cplus=True, compiler_directives=DIRECTIVES).num_errors:
            raise SystemExit(f"Cython could not translate {module}.")
        return sources

    sources = sorted(map(str, with_cimports([module, module.with_suffix(".pxd")])))
    refresh(product, (DIRECTIVES, sources), make)
    return product


def module_name(module: Path) -> str:
    return ".".join(module.with_suffix("").parts)


def tier_units(module: Path) -> list[tuple[Path, str]]:
    """A module that includes a `tiers.h` owns the .cpp files under that header's folder. Each comes with a tier."""
    header = re.search(r'extern from "(.*)tiers\.h"', module.read_text(encoding="utf-8"))
    sources = sorted((module.parent / header[1]).rglob("*.cpp")) if header else []
    return [
        (source, tier)
        for tier in reversed(tiers)
        for source in sources
        if LATER_TIERS.intersection(source.parts) == LATER_TIERS.intersection([tier])
    ]


class BuildInParallel(build_ext):
    """Compiles the files of all extensions side by side, and only those whose sources or headers have changed."""

    def build_extensions(self) -> None:
        modules = {Path(extension.sources[0]): extension for extension in self.extensions}
        pool = ThreadPoolExecutor(self.parallel or os.cpu_count())
        try:
            # The tiers take longest, so they start first.
            objects = {
                module: [pool.submit(self.compile_for_tier, module, *unit) for unit in tier_units(module)]
                for module in modules
            }
            for module in sorted(modules, key=lambda module: -module.read_text(encoding="utf-8").count("cimport")):
                objects[module].append(pool.submit(self.compile_module, module, translated(module)))
            for module, extension in modules.items():
                target = Path(self.get_ext_fullpath(extension.name))
                files = [str(future.result()) for future in objects[module]]
                target.unlink(missing_ok=True)  # or the linker would go by times
                self.compiler.link_shared_object(files, str(target), extra_postargs=["-pthread"], target_lang="c++")
        finally:
            pool.shutdown(cancel_futures=True)

    def compile_for_tier(self, module: Path, source: Path, tier: str) -> Path:
        """Only these files see a tier's flags, so the rest runs on any CPU."""
        flags = [*KERNEL_FLAGS, *tiers[tier], f"-DTP_TIER={tier}", f"-DTP_TIER_{tier.upper()}"]
        return self.compile(source, BUILD / source.with_suffix(f".{tier}.o"), module.parent, flags)

    def compile_module(self, module: Path, source: Path) -> Path:
        numeric = any(map(module.is_relative_to, NUMERIC))
        flags = [*KERNEL_FLAGS * numeric, LEVELS.get(module.stem, "-O2"), "-DNPY_NO_DEPRECATED_API=NPY_1_7_API_VERSION"]
        return self.compile(source, source.with_suffix(".o"), module.parent, flags)

    def compile(self, source: Path, product: Path, folder: Path, flags: list[str]) -> Path:
        compiler = getattr(self.compiler, "compiler_so_cxx", self.compiler.compiler_so)  # setuptools before 72.2
        command = [*compiler, f"-I{folder}", f"-I{KERNELS}", f"-I{KERNELS.parent}", *COMMON_FLAGS, *flags, *last_flags]
        # As system headers, these stay out of the list of dependencies.
        outside = [f"-isystem{path}" for path in (numpy.get_include(), *self.include_dirs)]

        def make() -> list[str]:
            print(f"compiling {product}", flush=True)
            subprocess.run([*command, *outside, "-MMD", "-c", source, "-o", product], check=True)
            return prerequisites(product.with_suffix(".d"))

        if self.force:
            product.unlink(missing_ok=True)
        refresh(product, command, make)
        return product


setup(
    ext_modules=[Extension(module_name(module), [str(module)]) for module in sorted(PACKAGE.rglob("*.pyx"))],
    cmdclass={"build_ext": BuildInParallel},
)
