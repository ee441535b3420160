# Shared by the scripts beside it. Downloads are kept in the user's cache, and builds under build/ci.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
unset PYTHONPATH TENSORPACK_ISA
unset PYTHONDONTWRITEBYTECODE # or each of the tests' many subprocesses compiles NumPy anew
export PIP_DISABLE_PIP_VERSION_CHECK=1

cache=${XDG_CACHE_HOME:-$HOME/.cache}/tensorpack-ci
builds=$PWD/build/ci
mkdir -p "$cache" "$builds"

# once FOLDER COMMAND...: run `COMMAND... FOLDER` to fill the folder, unless an earlier run finished doing so.
once() (
    flock 9
    if [[ ! -e $1/.complete ]]; then
        rm -rf "$1"
        "${@:2}" "$1"
        touch "$1/.complete"
    fi
) 9>"$1.lock"

# requirements build|test: what pyproject.toml asks for, one a line.
requirements() {
    python3 - "$1" <<'PYTHON'
import sys

try:
    import tomllib
except ImportError:
    from pip._vendor import tomli as tomllib

with open("pyproject.toml", "rb") as file:
    settings = tomllib.load(file)
project = settings["project"]


def expand(extra):
    for line in project["optional-dependencies"][extra]:
        name, _, extras = line.rstrip("]").partition("[")
        if name == project["name"]:
            for other in extras.split(","):
                yield from expand(other.strip())
        else:
            yield line


needs = {"build": settings["build-system"]["requires"], "test": [*project["dependencies"], *expand("test")]}
print(*needs[sys.argv[1]], sep="\n")
PYTHON
}

make_tools() {
    python3 -m venv "$1"
    "$1/bin/pip" install -q --no-compile wheel -r <(requirements build) -r <(requirements test)
}

# An environment with all that building and testing need, and without the package itself.
use_tools() {
    fingerprint=$({ python3 -V; requirements build; requirements test; } | sha256sum | cut -c-12)
    once "$cache/tools-$fingerprint" make_tools
    PATH=$cache/tools-$fingerprint/bin:$PATH
}

has_avx512() {
    for feature in f bw dq vl vbmi; do
        grep -qw "avx512$feature" /proc/cpuinfo || return 1
    done
}

# install_variant NAME: build with the flags in the environment, and install in $builds/NAME/site.
install_variant() {
    local folder=$builds/$1
    # A copy of the sources lets variants be built side by side.
    mkdir -p "$folder/source/build"
    rm -rf "$folder/site" "$folder/source/tensorpack"
    find "$folder/source/build" -name '*.py' -delete # or a module that was removed would live on
    tar -c --exclude '*.so' --exclude __pycache__ tensorpack $(find ./* -maxdepth 0 -type f) |
        tar -x -C "$folder/source"
    pip install -q --no-build-isolation --no-deps --target "$folder/site" "$folder/source"
    export PYTHONPATH=$folder/site PATH=$folder/site/bin:$PATH
}
