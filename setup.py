"""Builds every .pyx as an extension, and every SIMD tier with its own compiler flags."""

import os
import sysconfig
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

PACKAGE = Path("tensorpack")
SIMD = PACKAGE / "_native" / "simd"

# Contraction would fuse a multiply and an add on some tiers only, and all must give the same bytes.
COMMON_FLAGS = ["-std=c++17", "-O3", "-g0", "-ffp-contract=off", "-fno-strict-aliasing", "-fvisibility=hidden"]
AVX2_FLAGS = ["-mavx2", "-mfma", "-mf16c"]
AVX512_FLAGS = [*AVX2_FLAGS, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mavx512vbmi"]
TIERS = {
    "x86_64": {"avx2": AVX2_FLAGS, "avx512": AVX512_FLAGS},
    # GCC's early scheduling would hoist a transpose's loads until they spill. Clang ignores the flag.
    "aarch64": {"neon": ["-fno-schedule-insns"]},
}
TIERS["arm64"] = TIERS["aarch64"]


def tiers_for_target() -> dict[str, list[str]]:
    """Tier name to compiler flags, for the machine that the build is for."""
    possible = TIERS.get(sysconfig.get_platform().rpartition("-")[2], {})
    # Test builds save time by leaving out the tiers that they will not run.
    left_out = os.environ.get("TENSORPACK_SKIP_TIERS", "").split(",")
    return {tier: flags for tier, flags in possible.items() if tier not in left_out}


tiers = tiers_for_target()
macros = [(f"TP_HAS_{tier.upper()}", "1") for tier in tiers]
# For tests on a CPU without AVX-512: a header that supplies its intrinsics on top of AVX2.
if emulation := os.environ.get("TENSORPACK_AVX512_EMULATION"):
    tiers["avx512"] = [*AVX2_FLAGS, "-Wno-psabi", "-include", emulation]
    COMMON_FLAGS.append("-O1")  # nothing in this build is timed
    macros.append(("TP_AVX512_EMULATED", "1"))


def extension(source: Path) -> Extension:
    """`name.pyx` owns the tier files of the `simd` folder beside it if it includes that folder's `tiers.h`."""
    folder = source.parent / "simd"
    owns_tiers = "simd/tiers.h" in source.read_text(encoding="utf-8")
    targets = [folder / f"target_{tier}.cpp" for tier in tiers] if owns_tiers else []
    return Extension(
        ".".join(source.with_suffix("").parts),
        [str(path) for path in (source, *targets)],
        include_dirs=[str(source.parent), str(SIMD), numpy.get_include()],
        define_macros=[*macros, ("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
        depends=sorted({str(header) for place in (SIMD, folder) for header in place.glob("*.h")}),
        extra_compile_args=COMMON_FLAGS,
        extra_link_args=["-pthread"],
        language="c++",
    )


class BuildWithTierFlags(build_ext):
    """Only `target_<tier>.cpp` sees that tier's flags, so the rest runs on any CPU."""

    def build_extensions(self) -> None:
        compile_one = self.compiler._compile

        def compile_with_flags(obj, source, suffix, arguments, flags, macros):
            extra = tiers.get(Path(source).stem.removeprefix("target_"), [])
            compile_one(obj, source, suffix, arguments, [*flags, *extra], macros)

        self.compiler._compile = compile_with_flags
        self.parallel = self.parallel or os.cpu_count()
        super().build_extensions()


setup(
    ext_modules=cythonize(
        [extension(source) for source in sorted(PACKAGE.rglob("*.pyx"))],
        build_dir="build/cython",
        compiler_directives={"language_level": 3, "boundscheck": False, "wraparound": False, "cdivision": True},
    ),
    cmdclass={"build_ext": BuildWithTierFlags},
)
