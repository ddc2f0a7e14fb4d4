"""The library's result types as Pydantic models, so that OpenAPI describes exactly what `as_json` gives."""

import re
from dataclasses import fields, is_dataclass
from functools import cache
from inspect import getdoc
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, create_model

from bitprint.results import OMITTED

ATTRIBUTE = re.compile(r"^    (\w[\w, ]*): (.*(?:\n        .*)*)", re.MULTILINE)  # in a docstring: names, then meaning


@cache
def model_of(kind: type) -> type[BaseModel]:
    """The JSON of a dataclass or a named tuple. Its docstring's attributes describe the fields."""
    docstring = getdoc(kind) or ""
    meanings = {
        name: " ".join(meaning.split()) for names, meaning in ATTRIBUTE.findall(docstring) for name in names.split(", ")
    }
    notes: dict[str, Any] = {column.name: column.metadata for column in fields(kind)} if is_dataclass(kind) else {}
    columns: dict[str, Any] = {
        name: (_array(note["shape"]) if "shape" in note else _json_type(hint), Field(description=meanings.get(name)))
        for name, hint in get_type_hints(kind).items()
        if (note := notes.get(name, {})) != OMITTED
    }
    summary = docstring.partition("\n\n")[0]
    return create_model(kind.__name__, __doc__=summary, __config__=ConfigDict(extra="forbid"), **columns)


def _json_type(hint: Any) -> Any:
    if is_dataclass(hint) or hasattr(hint, "_fields"):
        return model_of(hint)
    if get_origin(hint) is tuple:
        item, *rest = get_args(hint)
        return _list_of(_json_type(item), None if rest == [...] else 1 + len(rest))
    return hint


def _array(shape: tuple[int | None, ...]) -> Any:
    return _list_of(_array(shape[1:]), shape[0]) if shape else float


def _list_of(item: Any, length: int | None) -> Any:
    """A list rather than a tuple, whose `prefixItems` most client generators cannot read."""
    return Annotated[list[item], Field(min_length=length, max_length=length)]
