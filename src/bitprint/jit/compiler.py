"""The decorators of compiled code, and where their results are kept."""

import hashlib
import logging
import os
import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.core import event
from numba.extending import register_jitable

from bitprint.jit.cache import KernelCache, optional

SOURCE_ROOT = Path(__file__).parents[2]
# Sums may be reordered and fused, which vectorises them. NaN and infinity keep their meaning.
OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz", "arcp"}}

Step = TypeVar("Step", bound=Callable[..., Any])

# Casts for kernels, in which a NumPy scalar is just a machine number.
i64: Callable[[Any], int] = cast(Any, np.int64)
f32: Callable[[Any], float] = cast(Any, np.float32)


def cache_folder() -> Path:
    """Where bitprint keeps what it can make again: `BITPRINT_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("BITPRINT_CACHE") or platformdirs.user_cache_dir("bitprint", appauthor=False))


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls: serial, free of the GIL, built on first use and then cached."""
    compiled = numba.njit(no_cfunc_wrapper=True, **OPTIONS)(function)
    with optional("give a kernel its cache"):
        root = cache_folder()
        folder = root / "kernels" / source_key(function.__module__)
        compiled._cache = KernelCache(function, folder, compiled._cache, partial(_compile_ahead, function, root))
    return compiled


def _compile_ahead(function: Callable[..., Any], root: Path) -> None:
    from bitprint.jit import ahead, signatures

    ahead.claim(signatures.name_of(function), root)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a step of a kernel into its callers. Python cannot call it; tests use its `py_func`."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)(function)


def shared(function: Step) -> Step:
    """A step that allocates and calls kernels. Python runs it as it is, and a kernel that calls it compiles it."""
    return register_jitable(no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)(function)


def frozen(array: np.ndarray, dtype: Any = None) -> np.ndarray:
    """A contiguous, read-only view. Numba compiles anew for each layout and flag, so shared arrays take this one."""
    view = np.ascontiguousarray(array, dtype).view()
    view.setflags(write=False)
    return view


@cache
def source_key(module: str) -> str:
    """A digest of a module and of every bitprint module that it imports from, however indirectly.

    Numba alone looks at the one file, and would miss a change in a callee or a constant elsewhere.
    """
    modules = [module]
    for name in modules:
        imported = re.findall(rb"^from (bitprint\.[\w.]+) import", _source(name), re.MULTILINE)
        modules += sorted({found.decode() for found in imported} - set(modules))
    return hashlib.sha256(b"".join(map(_source, modules))).hexdigest()[:16]


@cache
def _source(module: str) -> bytes:
    path = SOURCE_ROOT.joinpath(*module.split("."))
    return (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes()


class _Notice(event.Listener):
    """Says once why the first run is slow."""

    given = False

    def on_start(self, started: Any) -> None:
        if not self.given and str(started.data["dispatcher"].py_func.__module__).startswith("bitprint."):
            self.given = True
            logging.getLogger("bitprint").warning("bitprint: compiling kernels for this CPU; later runs reuse them")

    def on_end(self, ended: Any) -> None:
        """Numba requires the method; there is nothing to add."""


event.register("numba:compile", _Notice())
