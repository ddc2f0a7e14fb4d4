from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from pydantic import ValidationError

from bitprint.results import OMITTED, OUTLINE, Match, Result, Summary, as_json, summarize
from bitprint.server.api.shapes import model_of


def test_a_new_field_needs_one_edit():
    @dataclass
    class Label:
        """A label.

        Attributes:
            text, outline: what it says,
                and where.
        """

        text: str
        outline: np.ndarray = field(metadata=OUTLINE)
        pixels: np.ndarray = field(metadata=OMITTED)

    written = as_json(Label("a", np.full((4, 2), 1 / 3), np.zeros(9)))
    assert written == {"text": "a", "outline": [[0.33, 0.33]] * 4} == model_of(Label)(**written).model_dump()
    assert model_of(Label).model_json_schema()["properties"]["outline"]["description"] == "what it says, and where."
    with pytest.raises(ValidationError):
        model_of(Label)(text="a", outline=[[0, 0]])


def test_the_model_of_a_summary_is_exactly_its_json(covers_gallery, cover):
    match = replace(covers_gallery.recognize(cover(0)).best, differences=np.ones((2, 4, 2)))
    results = [Result("match", (match,), 1), Result("ambiguous", (match, match), 2), Result("unknown", resembles=match)]
    summary = summarize(results, top=1)
    assert model_of(Summary).model_validate(summary, strict=True).model_dump() == summary
    assert all(column.description for column in model_of(Match).model_fields.values())
