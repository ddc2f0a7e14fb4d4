"""The shapes of the JSON API: options that are checked, and answers as OpenAPI describes them."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, Json
from starlette.requests import Request

from bitprint import results
from bitprint.gallery.recognizer import ALPHA
from bitprint.server.shapes import model_of
from bitprint.server.uploads import Upload

LONGEST_LABEL = 1000  # characters
Label = Annotated[str, Field(min_length=1, max_length=LONGEST_LABEL)]
Object = dict[str, Any]
Size = Annotated[list[int], Field(min_length=2, max_length=2)]


class Options(BaseModel):
    """What goes with a picture, in the query or in the form. A misspelt option is refused, not ignored."""

    model_config = ConfigDict(extra="forbid")

    @classmethod
    def of(cls, request: Request, upload: Upload) -> Self:
        """The options of a request."""
        given = [*request.query_params.multi_items(), *upload.fields]
        values: Object = dict(given)
        if "labels" in values:
            values["labels"] = [value for name, value in given if name == "labels"]
        return cls.model_validate(values)

    @classmethod
    def openapi(cls) -> Object:
        """The parameters and the body of a route that takes a picture with these options."""
        fields, file = cls.model_json_schema()["properties"], {"type": "string", "format": "binary"}
        form = {"type": "object", "properties": {"file": file, **fields}, "required": ["file"]}
        content = {"application/octet-stream": {"schema": file}, "multipart/form-data": {"schema": form}}
        return {
            "parameters": [{"name": name, "in": "query", "schema": schema} for name, schema in fields.items()],
            "requestBody": {"required": True, "content": content},
        }


class Question(Options):
    all: bool = Field(False, description="Find every object, not only the plainest.")
    alpha: float = Field(ALPHA, gt=0, lt=1, description="Accept a match whose p-value is at most this.")
    mirror: bool = Field(False, description="Also look for flipped copies.")
    labels: list[str] | None = Field(None, description="Answer only with these; repeat it for each.")
    where: Json[Object] | None = Field(None, description="A JSON object: answer only with references that have it.")


class Addition(Options):
    label: Label | None = Field(None, description="By default a label of its own, from the file's name or content.")
    metadata: Json[Object] | None = Field(None, description="A JSON object, returned with every match.")
    replace: bool = Field(False, description="Remove the label's other views in the same step.")


class Edit(BaseModel):
    model_config = ConfigDict(extra="forbid")

    label: Label | None = Field(None, description="The new label.")
    metadata: Object | None = Field(None, description="Replaces all of the old metadata.")


Reference: Any = model_of(results.Reference)
Summary: Any = model_of(results.Summary)


class Answer(Summary):
    """What one photo shows."""

    size: Size = Field(description="The upright photo's width and height.")


class References(BaseModel):
    total: int
    references: list[Reference]


class Info(BaseModel):
    references: int
    labels: int
    bytes: int
    format_version: int
    feature_version: int
    read_only: bool


class Health(BaseModel):
    status: Literal["ok"]


class Error(BaseModel):
    error: str = Field(description="The cause, in words.")
