"""As many small, different pictures as a gallery needs, made from pool pictures that are not in it.

A filler is two layers added together, each in a colour of its own. Each layer is cut in two at a random place, one
across and one down. Each piece is a random part of a pool picture: turned, stretched unevenly, rescaled, and often
mirrored or in negative. The sources' contrast is evened out first, so that neither layer hides the other. Every spot
therefore shows a mixture that no other filler has.
"""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from bitprint.images import load

SIDE = 160
SOURCE_SIZE = (256, 384)
BLOCK, SOURCES_A_BLOCK = 2048, 48  # so many fillers share so many decoded pool pictures
SURROUND_PX, CONTRAST_LEVELS, NOISE_LEVELS = 25, 42, 3  # over which contrast is evened out, to what, and from what


def fillers(pool: list[Path], first: int, end: int) -> Iterator[np.ndarray]:
    """(160, 160, 3) RGB pictures. A filler depends only on the pool and its number."""
    for block in range(first // BLOCK, -(-end // BLOCK)):
        rng = np.random.default_rng(block)
        sources = [_evened(load(pool[k]).grey(SOURCE_SIZE)) for k in rng.integers(len(pool), size=SOURCES_A_BLOCK)]
        sources += [~source for source in sources]
        chosen, warps, inks = rng.integers(len(sources), size=(BLOCK, 4)).tolist(), _warps(rng), _inks(rng)
        cuts = rng.integers(SIDE // 5, 4 * SIDE // 5, (BLOCK, 2)).tolist()
        for k in range(max(first - block * BLOCK, 0), min(end - block * BLOCK, BLOCK)):
            (row, column), (under, over) = cuts[k], np.empty((2, SIDE, SIDE), np.uint8)
            pieces = under[:row], under[row:], over[:, :column], over[:, column:]
            for piece, source, warp in zip(pieces, chosen[k], warps[k], strict=True):
                flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
                cv2.warpAffine(sources[source], warp, piece.shape[1::-1], piece, flags, cv2.BORDER_REFLECT)
            yield cv2.merge([cv2.addWeighted(under, a, over, b, ground) for a, b, ground in inks[k]])


def _evened(grey: np.ndarray) -> np.ndarray:
    window = (SURROUND_PX, SURROUND_PX)
    detail = grey - cv2.boxFilter(grey, cv2.CV_32F, window)
    contrast = np.sqrt(cv2.blur(detail * detail, window) + NOISE_LEVELS**2)
    return np.clip(128 + CONTRAST_LEVELS * detail / contrast, 0, 255).astype(np.uint8)


def _inks(rng: np.random.Generator) -> list:
    """For each filler and channel, the weights of the two layers and a constant."""
    weights = rng.uniform(0.5, 1.1, (BLOCK, 3, 2))
    return np.concatenate(
        [weights, rng.uniform(80, 176, (BLOCK, 3, 1)) - 128 * weights.sum(2, keepdims=True)], 2
    ).tolist()


def _warps(rng: np.random.Generator) -> np.ndarray:
    """(BLOCK, 4, 2, 3): for each piece, the affine map from its pixels to its source's."""
    shape = (BLOCK, 4)
    before, after = (
        np.stack([np.cos(turn), -np.sin(turn), np.sin(turn), np.cos(turn)], -1).reshape(*shape, 2, 2)
        for turn in rng.uniform(0, 2 * np.pi, (2, *shape))
    )
    stretch = np.exp(rng.uniform(np.log(0.35), np.log(1.3), (*shape, 2)))
    stretch[..., 0] *= rng.choice([-1, 1], shape)
    linear = after * stretch[..., None, :] @ before
    centre = rng.uniform(0.3, 0.7, (*shape, 2)) * SOURCE_SIZE
    return np.concatenate([linear, (centre - linear @ np.full(2, 0.4 * SIDE))[..., None]], -1)
