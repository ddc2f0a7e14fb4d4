"""As many small, different pictures as a gallery needs, made from pool pictures that are not in it.

A filler is two layers added together. Each layer is cut in two at a random place, one across and one down, and each
piece is a random part of a pool picture: turned, stretched unevenly, rescaled, and often mirrored or in negative. So
every spot shows a mixture of two sources that no other filler has, and its descriptors are its own.
"""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from bitprint.images import load

SIDE = 160
SOURCE_SIZE = (256, 384)
BLOCK, SOURCES_A_BLOCK = 2048, 48  # so many fillers share so many decoded pool pictures
WEIGHT = 0.72  # of each layer, which leaves their sum with the contrast of one


def fillers(pool: list[Path], first: int, end: int) -> Iterator[np.ndarray]:
    """(160, 160, 3) RGB pictures. A filler depends only on the pool and its number."""
    for block in range(first // BLOCK, -(-end // BLOCK)):
        rng = np.random.default_rng(block)
        sources = [load(pool[k]).rgb(SOURCE_SIZE) for k in rng.integers(len(pool), size=SOURCES_A_BLOCK)]
        sources = [cv2.cvtColor(source, cv2.COLOR_RGB2RGBA) for source in sources]  # four channels warp faster
        sources += [~source for source in sources[::3]]
        chosen, warps = rng.integers(len(sources), size=(BLOCK, 4)).tolist(), _warps(rng)
        cuts = rng.integers(SIDE // 5, 4 * SIDE // 5, (BLOCK, 2)).tolist()
        for k in range(max(first - block * BLOCK, 0), min(end - block * BLOCK, BLOCK)):
            (row, column), (under, over) = cuts[k], np.empty((2, SIDE, SIDE, 4), np.uint8)
            pieces = under[:row], under[row:], over[:, :column], over[:, column:]
            for piece, source, warp in zip(pieces, chosen[k], warps[k], strict=True):
                flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
                cv2.warpAffine(sources[source], warp, piece.shape[1::-1], piece, flags, cv2.BORDER_REFLECT)
            yield cv2.cvtColor(cv2.addWeighted(under, WEIGHT, over, WEIGHT, 128 * (1 - 2 * WEIGHT)), cv2.COLOR_RGBA2RGB)


def _warps(rng: np.random.Generator) -> np.ndarray:
    """(BLOCK, 4, 2, 3): for each piece, the affine map from its pixels to its source's."""
    shape = (BLOCK, 4)
    before, after = (
        np.stack([np.cos(turn), -np.sin(turn), np.sin(turn), np.cos(turn)], -1).reshape(*shape, 2, 2)
        for turn in rng.uniform(0, 2 * np.pi, (2, *shape))
    )
    stretch = np.exp(rng.uniform(np.log(0.55), np.log(1.5), (*shape, 2)))
    stretch[..., 0] *= rng.choice([-1, 1], shape)
    linear = after * stretch[..., None, :] @ before
    centre = rng.uniform(0.3, 0.7, (*shape, 2)) * SOURCE_SIZE
    return np.concatenate([linear, (centre - linear @ np.full(2, 0.4 * SIDE))[..., None]], -1)
