"""Collections in one style of type and shapes, whose members align by chance more than strangers do."""

import numpy as np

from bitprint import synthetic
from bitprint.images import encode_jpeg, fit_size, load
from bitprint.model import Model
from bitprint.recognition.memory import MemoryCatalogue
from bitprint.recognition.pairs import as_reference
from training import pictures
from training.observing import hypotheses, tested
from training.trials import Observed

ABSENT = 25  # pictures set against each collection


def collection_trial(seed: int, model: Model) -> Observed:
    """A gallery of drawn pictures of one kind and size, and further ones that are not in it."""
    rng = np.random.default_rng([seed, 8])
    size = fit_size((360, 480), rng.uniform(0.55, 1.1))
    artist = (_cover, _cover, pictures.poster, pictures.emblem, pictures.facade)[seed % 5]
    drawn = (load(encode_jpeg(artist(rng, size))) for _ in range(10**6))
    references = [as_reference(next(drawn), model) for _ in range(rng.choice([3, 20, 60]))]
    catalogue = MemoryCatalogue([("", prepared) for prepared in references if prepared], model)
    return [tested(one, False) for _ in range(ABSENT) for one in hypotheses(next(drawn), catalogue, None)], []


def _cover(rng: np.random.Generator, size: pictures.Size) -> np.ndarray:
    return synthetic.artwork(int(rng.integers(10**6, 10**8)), size)
