"""How to start another Python that imports the same bitprint, without running the caller's main script."""

import os
import sys
from collections.abc import Callable
from pathlib import Path


def can_start() -> bool:
    """Not on Windows, where a child cannot be handed descriptors; nor in a program that freezes or embeds Python."""
    is_python = Path(sys.executable or "").name.lower().startswith("python") and not getattr(sys, "frozen", False)
    return is_python and os.name == "posix"


def command_for(function: Callable[..., object], *arguments: int) -> list[str]:
    """The command line that calls a module's function."""
    module, name = function.__module__, function.__name__
    return [sys.executable, "-P", "-c", f"from {module} import {name}; {name}({', '.join(map(str, arguments))})"]


def environment() -> dict[str, str]:
    """With this process's import path, and no thread pool for linear algebra, since each child is to use one core."""
    return {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
