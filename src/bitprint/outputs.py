"""The guard that every file of results goes through, so that a mistyped name destroys nothing."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from bitprint.errors import ArgumentError
from bitprint.images.folders import GALLERY_FILES
from bitprint.images.formats import SUFFIXES
from bitprint.jit.compiler import cache_folder
from bitprint.tables import write_table, writing

PathLike = str | os.PathLike[str]
SIGNATURE_WITHIN = 1024  # bytes from the start of a file


@dataclass(frozen=True)
class Output:
    """One kind of output. It replaces only an earlier output of the same kind, and never an input.

    An earlier output is known by its signature, or by a receipt in the cache. A receipt lapses when the file changes,
    so a kind that people also type or edit, such as a table of labels and counts, has no signature.

    Attributes:
        kind: what it is, for messages: "a table of counts".
        signature: bytes near the start of every such file, and of no other.
        pictorial: whether it may have a picture's suffix.
    """

    kind: str
    signature: bytes | None = None
    pictorial: bool = False

    def check(self, path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
        """Raise an ArgumentError unless the path may be written. Call it before long work."""
        path = Path(path)
        with writing(path):
            if path.is_dir() or not path.parent.is_dir():
                raise ArgumentError(f"{path}: cannot be written: give a file's name in a folder that exists")
            if path.resolve().name.casefold().startswith(tuple(GALLERY_FILES)):  # their journals too
                raise ArgumentError(f"{path}: that name belongs to a gallery; choose another")
            if path.suffix.lower() in SUFFIXES and not self.pictorial:
                raise ArgumentError(f"{path} is a picture's name; choose another for {self.kind}")
            if not path.is_file():  # new, or a pipe or a device
                return
            if any(Path(source).is_file() and path.samefile(source) for source in inputs):
                raise ArgumentError(f"{path} is one of the inputs; choose another name")
            if path.stat().st_size and not self._wrote(path):
                raise ArgumentError(
                    f"{path} exists, and is not {self.kind} as bitprint wrote it; choose another name, or delete it"
                )

    @contextmanager
    def file(self, path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[None]:
        """Check the path, let the block write and close the file, and leave a receipt."""
        self.check(path, inputs)
        try:
            yield
        finally:
            with suppress(OSError):  # without a receipt, the next run asks for the file to be deleted first
                stamp, receipt = self._stamp(Path(path)), _receipt(Path(path))
                receipt.parent.mkdir(parents=True, exist_ok=True)
                receipt.write_bytes(stamp)

    @contextmanager
    def table(
        self, path: PathLike, columns: Sequence[str], inputs: Iterable[PathLike] = ()
    ) -> Iterator[Callable[[Iterable[object]], None]]:
        """As `tables.write_table`, guarded."""
        with self.file(path, inputs), write_table(path, columns) as write:
            yield write

    def write_text(self, path: PathLike, text: str, inputs: Iterable[PathLike] = ()) -> None:
        """Save text as UTF-8, guarded."""
        with self.file(path, inputs), writing(path):
            Path(path).write_text(text, encoding="utf-8", errors="backslashreplace", newline="")

    def _wrote(self, path: Path) -> bool:
        with suppress(OSError):
            if _receipt(path).read_bytes() == self._stamp(path):
                return True
        with path.open("rb") as file:
            return self.signature is not None and self.signature in file.read(SIGNATURE_WITHIN)

    def _stamp(self, path: Path) -> bytes:
        status = path.stat()
        return f"{self.kind} {status.st_size} {status.st_mtime_ns}".encode()


def _receipt(path: Path) -> Path:
    return cache_folder() / "outputs" / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:24]
