"""The compiled part: the kernels, and the executor that runs them."""

import importlib.util

if importlib.util.find_spec(f"{__name__}.kernels.registry") is None:
    raise ImportError(
        f"The tensorpack in {__path__[0]} is not compiled. If that is a checkout and the package is installed, "
        "run Python from another folder; to work in the checkout, run: pip install -e ."
    )
