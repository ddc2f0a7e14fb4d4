"""The shapes of the JSON API: options that are checked, and answers as OpenAPI describes them."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, Json
from starlette.requests import Request

from bitprint.gallery.recognizer import ALPHA
from bitprint.server.uploads import Upload

LONGEST_LABEL = 1000  # characters
Label = Annotated[str, Field(min_length=1, max_length=LONGEST_LABEL)]
Object = dict[str, Any]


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


class Match(BaseModel):
    label: str
    reference_id: int
    metadata: Object
    p_value: float = Field(description="The chance that an unrelated picture gives evidence this strong.")
    margin: float = Field(description="0 to 1: how far the photo favours this label over the best other one.")
    inliers: int
    mirrored: bool
    corners: list[tuple[float, float]] = Field(description="The reference's corners in the upright photo, as (x, y).")
    homography: list[tuple[float, float, float]] = Field(description="From the reference to the photo.")
    coverage: float
    differences: list[list[tuple[float, float]]]


class Answer(BaseModel):
    status: Literal["match", "ambiguous", "unknown"]
    matches: list[Match]
    ambiguous: list[list[Match]] = Field(description="For each undecided object, the labels that are tied.")
    size: tuple[int, int] = Field(description="The upright photo's width and height.")


class Twin(BaseModel):
    id: int
    label: str


class Reference(BaseModel):
    id: int
    label: str
    metadata: Object
    quality: int = Field(description="0 to 100: how well it can be expected to be recognised.")
    reasons: list[str] = Field(description="What lowered the quality.")
    size: tuple[int, int]
    twins: list[Twin] = Field(description="Look-alikes under other labels. Lists and edits do not look for them.")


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
