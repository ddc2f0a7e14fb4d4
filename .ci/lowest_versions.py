"""Print pip constraints that hold each dependency that users install at the lowest version that it declares."""

import re
import tomllib
from pathlib import Path

EXTRAS = ("server", "cluster", "heic")

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
extras = [requirement for extra in EXTRAS for requirement in project["optional-dependencies"][extra]]
for requirement in project["dependencies"] + extras:
    print(re.sub(r"\[.*?\]", "", requirement).replace(">=", "==", 1))  # a constraint may name no extra
