"""Text as a search compares it: whatever its case, accents and Unicode form."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any

# Latin, Greek and Cyrillic accents, and Hebrew and Arabic vowel points. In other scripts a mark makes another letter.
ACCENTS = re.compile("[\u0300-\u036f\u05b0-\u05bd\u05c1\u05c2\u064b-\u0652]")
# Unicode does not take these apart, but people type them as the plain letters.
PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe", "\u2019": "'"}
)


def folded(text: str) -> str:
    """
    >>> folded(" Ångström's Łódź ")
    "angstrom's lodz"
    """
    if text.isascii():
        return text.lower().strip()
    apart = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", ACCENTS.sub("", apart)).translate(PLAIN_LETTERS).strip()


def search_text(label: str, metadata: Mapping[str, Any]) -> str:
    """What a search looks in: a line for the label, and one for each text or number in the metadata."""
    return "\n".join(map(folded, (label, *_values(metadata))))


def _values(metadata: Mapping[str, Any]) -> Iterator[str]:
    pending = list(metadata.values())
    while pending:
        value = pending.pop()
        if isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
        elif not isinstance(value, bool | None):
            yield str(value)
