"""Write the list of kernels that a first run compiles on all cores. Run it after changing a kernel's arguments."""

import json
import sys
import tempfile
from pathlib import Path
from pkgutil import resolve_name
from unittest.mock import patch

from bitprint.jit import signatures
from bitprint.jit.cache import KernelCache


def used() -> dict[str, list]:
    """What adding and recognising use, in order. Only a new process finds them all."""
    from bitprint import Gallery, demo

    with (
        patch.object(KernelCache, "load_overload", autospec=True, side_effect=KernelCache.load_overload) as loading,
        tempfile.TemporaryDirectory() as folder,
        Gallery() as gallery,
    ):
        covers, photo = demo.write_pictures(Path(folder))
        gallery.add_folder(covers)
        gallery.recognize(photo)
        gallery.recognize_all(photo)
    names = dict.fromkeys(signatures.name_of(call.args[0].function) for call in loading.call_args_list)
    return {name: [list(map(signatures.encoded, one)) for one in resolve_name(name).signatures] for name in names}


if __name__ == "__main__":
    lines = [f"{json.dumps(name)}: {json.dumps(found)}" for name, found in used().items()]
    Path(sys.argv[1] if sys.argv[1:] else signatures.LIST).write_text("{\n" + ",\n".join(lines) + "\n}\n")
