"""The model, and the file that holds its fitted part."""

import hashlib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from bitprint.model import settings as tuned
from bitprint.model.network import Layer, Network
from bitprint.model.passes import Passes

FITTED_FILE = Path(__file__).with_name("fitted.npz")
# Each with the precision that it is saved at.
NETWORKS = {"affine": np.float16, "descriptor": np.float16, "evidence": np.float32, "sameness": np.float16}


@dataclass(frozen=True, eq=False)
class Model:
    """All that recognition runs on. To try another, change a field with `dataclasses.replace`.

    The first five are fitted by `python -m training`. The others are tuned settings, each for one stage.

    Attributes:
        affine: the pixels on rings around a keypoint to the frame of its patch.
        descriptor: a patch's 128 pooled gradients to 256 values, whose signs are its bits.
        evidence: an alignment's `Measurements` to the log odds that it is no chance alignment.
        null: the law of that evidence for photos that show no reference.
        sameness: the cells of a photo and a reference laid over each other, to the log odds that they are one item.
            It is several networks, one after another, that were fitted from different seeds.
        version: rises with each release that describes references differently.
        fingerprint: equal for two models only if they describe references alike.
    """

    affine: Network = field(repr=False)
    descriptor: Network = field(repr=False)
    evidence: Network = field(repr=False)
    null: tuned.Null
    sameness: Network = field(repr=False)
    detector: tuned.Detector = tuned.Detector()
    artwork: tuned.Artwork = tuned.Artwork()
    references: tuned.References = tuned.References()
    rating: tuned.Rating = tuned.Rating()
    index: tuned.Index = tuned.Index()
    passes: Passes = Passes()
    votes: tuned.Votes = tuned.Votes()
    pose: tuned.Pose = tuned.Pose()
    inliers: tuned.Inliers = tuned.Inliers()
    retry: tuned.Retry = tuned.Retry()
    overlay: tuned.Overlay = tuned.Overlay()
    closer_look: tuned.CloserLook = tuned.CloserLook()
    comparison: tuned.Comparison = tuned.Comparison()
    colour: tuned.Colour = tuned.Colour()
    rivals: tuned.Rivals = tuned.Rivals()
    twins: tuned.Twins = tuned.Twins()
    version: int = 4
    fingerprint: str = field(init=False)

    def __post_init__(self) -> None:
        digest = hashlib.sha256(repr((self.detector, self.artwork, self.references)).encode())
        for layer in self.affine + self.descriptor:
            digest.update(np.ascontiguousarray(layer.weights, np.float32).data)
        object.__setattr__(self, "fingerprint", digest.hexdigest()[:16])

    @classmethod
    def load(cls, path: Path) -> Self:
        """The fitted part from a file that `save` wrote, with the default settings."""
        with np.load(path) as arrays:
            networks: dict[str, Any] = {}
            for name in NETWORKS:
                tables = [arrays[key].astype(np.float32) for key in arrays.files if key.startswith(name)]
                networks[name] = tuple(Layer(table[1:], table[0]) for table in tables)
            return cls(**networks, null=tuned.Null(*map(tuple, arrays["null"].tolist())))

    def save(self, path: Path) -> None:
        """Write the fitted part. Each layer is one table: its bias, and then its weights."""
        tables: dict[str, Any] = {
            f"{name}{number}": np.vstack([layer.bias, layer.weights]).astype(precision)
            for name, precision in NETWORKS.items()
            for number, layer in enumerate(getattr(self, name))
        }
        np.savez_compressed(path, null=np.array(self.null), **tables)


@cache
def default_model() -> Model:
    """The model that ships with bitprint."""
    return Model.load(FITTED_FILE)
