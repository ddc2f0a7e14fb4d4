"""The shapes of the JSON API: options that are checked, and answers as OpenAPI describes them."""

from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, Json
from starlette.requests import Request

from bitprint import results
from bitprint.counting import Kind
from bitprint.errors import ArgumentError
from bitprint.gallery.recognizer import MOST_CANDIDATES
from bitprint.recognition.options import ALPHA
from bitprint.server.api.shapes import model_of
from bitprint.server.uploads import Upload

LONGEST_LABEL = 1000  # characters
CHANGES = "Keys of metadata to set or, where the value is null, to remove. The other keys stay."
REPEATABLE = ("labels", "ids")  # the options that are lists


def _not_blank(label: str) -> str:
    if label.isspace():
        raise ValueError("a label needs more than spaces")
    return label


Label = Annotated[str, Field(min_length=1, max_length=LONGEST_LABEL), AfterValidator(_not_blank)]
Object = dict[str, Any]
Corners = Annotated[list[tuple[float, float]], Field(min_length=4, max_length=4)]
Size = Annotated[list[int], Field(min_length=2, max_length=2)]


class Exact(BaseModel):
    """A misspelt name is refused, not ignored."""

    model_config = ConfigDict(extra="forbid")

    @classmethod
    def as_body(cls) -> Object:
        """The OpenAPI of a route that takes this as JSON. `create_app` adds the schema that it refers to."""
        schema = {"$ref": f"#/components/schemas/{cls.__name__}"}
        return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


class Options(Exact):
    """What goes with a file, in the query or in the form."""

    @classmethod
    def of(cls, request: Request, upload: Upload) -> Self:
        """The options of a request."""
        given = [*request.query_params.multi_items(), *upload.fields]
        values: Object = dict(given)
        for name, uses in Counter(name for name, _ in given).items():
            if name in REPEATABLE:
                values[name] = [value for other, value in given if other == name]
            elif uses > 1:
                raise ArgumentError(f"{name} is given more than once")
        return cls.model_validate(values)

    @classmethod
    def openapi(cls, many: bool = False) -> Object:
        """The parameters and the body of a route that takes a file, or `many`, with these options.

        It shows one way to send them, a form of files with the options in the query, which generators handle best.
        """
        file = {"type": "string", "format": "binary"}
        name, schema = ("files", {"type": "array", "items": file}) if many else ("file", file)
        form = {"type": "object", "properties": {name: schema}, "required": [name]}
        options = cls.model_json_schema()["properties"]
        return {
            "parameters": [_parameter(name, schema) for name, schema in options.items()],
            "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": form}}},
        }


def _parameter(name: str, schema: Object) -> Object:
    """A query has no null: an option is left out instead."""
    kind = schema.get("anyOf", [schema])[0]
    plain = {key: value for key, value in kind.items() if key not in ("title", "description", "contentSchema")}
    return {"name": name, "in": "query", "description": schema["description"], "schema": plain}


class PictureOptions(Options):
    page: int | None = Field(None, ge=1, description="Which page of a PDF or TIFF that has several, from 1.")


class Question(PictureOptions):
    all: bool = Field(False, description="Find every object, not only the plainest.")
    unlisted: bool = Field(False, description="With all: also objects that share a reference's design but are not it.")
    top: int | None = Field(None, ge=1, le=MOST_CANDIDATES, description="List this many candidates for each object.")
    alpha: float = Field(ALPHA, gt=0, lt=1, description="Accept a match whose p-value is at most this.")
    mirror: bool = Field(False, description="Also look for flipped copies.")
    labels: list[str] | None = Field(None, description="Answer only with these; repeat it for each.")
    where: Json[Object] | None = Field(None, description="A JSON object: answer only with references that have it.")
    crops: bool = Field(False, description="Also give each object, straightened.")
    preview: bool = Field(False, description="Also give the upright photo, in a size and format for a screen.")


class Addition(PictureOptions):
    label: Label | None = Field(None, description="By default a label of its own, from the file's name or content.")
    metadata: Json[Object] | None = Field(None, description="A JSON object, returned with every match.")
    changes: Json[Object] | None = Field(None, description=f"In JSON. {CHANGES}")
    path: Label | None = Field(None, description="With no label: the path in its folder, to be labelled by.")
    replace: bool = Field(False, description="Remove the label's other views in the same step.")
    corners: Json[Corners] | None = Field(
        None, description="An object's corners in the picture, as in a match, in JSON: add just it, straightened."
    )
    detail: bool = Field(False, description="Keep a large picture's detail, to find it by a small part.")
    twins: bool = Field(True, description="Look for its twins, which takes longer than adding it.")


class Edit(Exact):
    label: Label | None = Field(None, description="The new label.")
    metadata: Object | None = Field(None, description="Replaces all of the old metadata.")
    changes: Object | None = Field(None, description=CHANGES)


class TableOptions(Options):
    pictures: Json[list[str]] = Field(default_factory=list, description="A JSON list of the pictures' paths.")


class Named(BaseModel):
    """A match, or any part of one that has these fields."""

    label: str
    metadata: Object = Field(default_factory=dict)


class Sighting(Exact):
    """One object, as an answer gave it or as a person corrected it."""

    status: Kind
    references: list[Named] = Field(min_length=1, description="Its match, its rivals, or what it resembles.")


class Sightings(Exact):
    objects: list[Sighting]


Reference: Any = model_of(results.Reference)
Summary: Any = model_of(results.Summary)


class Answer(Summary):
    """What one photo shows."""

    size: Size = Field(description="The upright photo's width and height.")
    numbers: list[int] = Field(
        description="The place in reading order, from 1, of each match, then each ambiguous object, then each unlisted."
    )
    crops: list[str] = Field(
        default_factory=list,
        description="If asked for: each object as a JPEG in base64, in that order.",
    )
    preview: str = Field(default_factory=str, description="If asked for: the upright photo as a JPEG in base64.")
    tickets: dict[str, str] = Field(
        default_factory=dict, description="For the recognise-only key: by reference id, the ticket to its thumbnail."
    )


class Entry(Exact):
    name: str = Field(description="Its file's name.")
    page: int | None = Field(description="Its page, if the file has several.")
    error: str | None = Field(description="Why it could not be used.")


class AnsweredPhoto(Entry):
    """One photo of a batch. It has either an answer or an error."""

    answer: Answer | None


class Answers(Exact):
    photos: list[AnsweredPhoto]


class Added(Reference):
    """A reference that was sent to be added."""

    added: bool = Field(description="False if the gallery had the picture already.")


class AddedPicture(Entry):
    """One picture of a batch. It has either a reference or an error."""

    reference: Added | None


class Additions(Exact):
    pictures: list[AddedPicture]


class References(Exact):
    total: int
    references: list[Reference]


class Table(Exact):
    columns: list[str]
    rows: list[list[Any]]
    csv: str = Field(description="The same table as the text of a CSV file, safe to open in a spreadsheet.")


class ListedRow(Exact):
    """A row of a table of labels. With no picture and no error, it is for a label that is in the gallery."""

    picture: int | None = Field(default=None, description="The index of its picture among the paths that were sent.")
    label: str | None = None
    changes: Object = Field(default_factory=dict, description=CHANGES)
    error: str | None = None


class ListedRows(Exact):
    rows: list[ListedRow]


class Rights(Exact):
    full: bool = Field(description="False for the recognise-only key, which is told nothing of the gallery.")
    writable: bool
    references: int | None
    revision: int | None = Field(description="Rises with each change to the gallery, whoever makes it.")
    suffixes: list[str] = Field(description="Those of the files in a folder that are taken for pictures.")


class Info(BaseModel):
    references: int
    labels: int
    bytes: int
    format_version: int
    feature_version: int
    read_only: bool


class Health(Exact):
    status: Literal["ok"]


class Error(Exact):
    error: str = Field(description="The cause, in words.")


Bodies = Edit | Sightings  # every model that `as_body` is called on
