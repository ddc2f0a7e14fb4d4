"""Where chance alignments are strongest: pages of print against their like, and icons on pages, at full resolution."""

from collections.abc import Callable
from itertools import chain

import numpy as np

from bitprint import synthetic
from bitprint.images import encode_jpeg, fit_size, load, resize
from bitprint.model import Model
from bitprint.recognition.memory import MemoryCatalogue
from bitprint.recognition.pairs import as_reference
from training import designs, pictures
from training.camera import Shot
from training.lettering import Caption, words
from training.observing import compared, dense_hypotheses, hypotheses, is_in_place, tested
from training.studio import Studio
from training.trials import WORTH_COMPARING, Observed

Printer = Callable[[np.random.Generator], np.ndarray]


def dense_trial(seed: int, studio: Studio, model: Model) -> Observed:
    """A few references of one kind, and a picture of the first or of another of that kind."""
    rng = np.random.default_rng([seed, 7])
    printer, icons = _printer(rng, studio), rng.random() < 0.25
    items = [
        _icon(rng, studio) if icons else printer(rng) for _ in range(rng.choice([4, 12] if icons else [1, 1, 2, 5]))
    ]
    references = [(str(k), as_reference(load(item, "rgb"), model)) for k, item in enumerate(items)]
    if not all(prepared for _, prepared in references):
        return [], []
    catalogue, present = MemoryCatalogue(references, model), icons or rng.random() < 0.35
    item = items[0] if present else printer(rng)
    shot = (
        studio.shoot(rng, item)
        if rng.random() < 0.4 and not icons
        else _pasted(rng, item, printer(rng) if icons else item)
    )
    picture = load(shot.jpeg)
    found = list(chain(hypotheses(picture, catalogue), dense_hypotheses(picture, catalogue)))
    true = [one for one in found if present and one.alignment.label == "0" and is_in_place(one.alignment, shot.source)]
    false = [one for one in found if not present or one.alignment.label != "0"]
    strongest = sorted((one for one in false if one.p_value < WORTH_COMPARING), key=lambda one: one.p_value)[:1]
    comparisons = [compared(one, True, "drawn", model) for one in true[-1:]]
    comparisons += [compared(one, False, "unrelated", model) for one in strongest]
    return [tested(one, one in true) for one in true + false], comparisons


def _printer(rng: np.random.Generator, studio: Studio) -> Printer:
    """What draws one kind of page: running text in one typeface, forms, labels or covers."""
    typeface, line = int(rng.integers(99)), int(rng.integers(11, 34))

    def running_text(rng: np.random.Generator) -> np.ndarray:
        ys = range(50, 760, round(1.35 * line))
        lines = [Caption(words(rng, round(900 / line)).lower(), (300, y), line, typeface, (20, 20, 20)) for y in ys]
        return pictures.lettered(np.full((800, 600, 3), 255, np.uint8), lines)

    def plain_page(rng: np.random.Generator) -> np.ndarray:
        return synthetic.text_page(int(rng.integers(10**6, 10**8)))

    design = (designs.form, designs.label, designs.cover)[rng.integers(3)]
    return (running_text, plain_page, lambda rng: design(rng, studio.art).pixels)[rng.integers(3)]


def _icon(rng: np.random.Generator, studio: Studio) -> np.ndarray:
    real = studio.emblems and rng.random() < 0.5
    pixels = load(studio.emblems[rng.integers(len(studio.emblems))]).rgb() if real else pictures.emblem(rng, (160, 160))
    return resize(pixels, fit_size(pixels.shape[1::-1], rng.uniform(24, 64) / max(pixels.shape)))


def _pasted(rng: np.random.Generator, item: np.ndarray, page: np.ndarray) -> Shot:
    """The item at its own size, somewhere on a page that is no smaller."""
    (height, width), page = item.shape[:2], page.copy()
    left, top = rng.integers(np.subtract(page.shape[1::-1], (width, height)) + 1).tolist()
    page[top : top + height, left : left + width] = item
    return Shot(encode_jpeg(page), (pictures.grid_of(page.shape[1::-1]) + 0.5 - (left, top)) / (width, height))
