"""Compiled kernels on disk.

Numba's own cache stops the program when a file is damaged or the disk is full, is not told of changes in other
modules, and takes half a second to import what loading does not need. This one rests on Numba's private interfaces,
so any failure here, for any cause, only means that the kernel is compiled again.
"""

import hashlib
import logging
import os
import pickle
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numba

CHECKSUM_BYTES = hashlib.sha256().digest_size


@contextmanager
def optional(step: str) -> Iterator[None]:
    """Go on whatever fails, and log it for those who wonder why a start is slow."""
    try:
        yield
    except Exception:
        logging.getLogger("bitprint").debug("could not %s", step, exc_info=True)


class KernelCache:
    """Stands in for a dispatcher's cache. It keeps a file for each signature: a checksum, and then the machine code."""

    def __init__(
        self, function: Callable[..., Any], folder: Path, original: Any, when_missing: Callable[[], None] = lambda: None
    ) -> None:
        """`when_missing` is called before compiling, and may fill the cache."""
        self.function, self._folder, self._original, self._when_missing = function, folder, original, when_missing

    def load_overload(self, *arguments: Any, **_: Any) -> Any:
        """The compiled function for a signature and a target context, or None."""
        with optional("load a cached kernel"):
            from numba.core.compiler import CompileResult
            from numba.core.runtime import rtsys

            signature, context = arguments
            if not (path := self._path(signature, context.codegen())).exists():
                self._when_missing()
            content = path.read_bytes()
            checksum, code = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
            if hashlib.sha256(code).digest() == checksum:
                rtsys.initialize(context)  # cached code needs only the allocator
                return CompileResult._rebuild(context, *pickle.loads(code))
        return None

    def save_overload(self, *arguments: Any, **_: Any) -> None:
        """Store the result of compiling for a signature. Other processes see the whole file or none."""
        with optional("cache a kernel"):
            from numba.core.serialize import dumps

            signature, compiled = arguments
            if compiled.library.has_dynamic_globals:  # addresses that hold only in this process
                return
            code, path = dumps(compiled._reduce()), self._path(signature, compiled.codegen)
            draft = path.with_suffix(f".{uuid.uuid4().hex}")
            try:
                self._folder.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(hashlib.sha256(code).digest() + code)
                draft.replace(path)
            finally:
                with suppress(OSError):
                    draft.unlink()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)

    def _path(self, signature: Any, codegen: Any) -> Path:
        function = self.function
        closure = pickle.dumps([cell.cell_contents for cell in function.__closure__ or ()])
        versions = numba.__version__, sys.implementation.cache_tag, getattr(sys, "abiflags", "")
        key = function.__qualname__, function.__code__.co_firstlineno, closure, signature, codegen.magic_tuple()
        return (
            self._folder / f"{function.__name__}-{hashlib.sha256(repr((key, versions)).encode()).hexdigest()[:24]}.nbc"
        )


with optional("make forks wait for the compiler"):  # a child that inherited its lock would hang at its first kernel
    from numba.core.compiler_lock import global_compiler_lock as _lock

    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)
