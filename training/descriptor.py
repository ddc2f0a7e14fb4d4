"""The network that turns a patch's pooled gradients into bits. It learns from drawn pictures alone."""

import math

import cv2
import numpy as np
import torch
from scipy.spatial import KDTree
from torch import nn

from bitprint.features.gradients import LENGTH, PATCH
from bitprint.features.native import STEP, Pyramid
from bitprint.images import load
from bitprint.model import Model
from bitprint.model.network import Layer, Network
from training.camera import photograph
from training.layers import layer_of
from training.pictures import any_picture

PICTURE, PHOTO = (400, 400), (448, 448)
PHOTOS_A_PICTURE = 3
NEAR = 2.2  # level pixels within which a point of the picture and one of the photo are the same point
TURN = math.radians(28)  # how far their orientations may disagree
HIDDEN, DIMENSIONS, BITS = 384, 64, 256
GROUP, GROUPS = 128, 8  # a batch is several groups of pairs that look alike, which are each other's hard negatives
TEMPERATURE = 0.055  # of the softmax, in units of the correlation between two descriptors' bits
SHARPNESS = 1.0, 8.0  # of the tanh that stands in for the sign, at the start and at the end


def true_pairs(seed: int, model: Model) -> np.ndarray:
    """(n, 2, 128) float16: the pooled gradients of the same points in a drawn picture and in photos of it."""
    rng = np.random.default_rng([seed, 1])
    picture, ground = any_picture(rng, PICTURE), cv2.resize(any_picture(rng, (224, 224)), PHOTO)
    points, scales, angles, _, pooled = Pyramid(load(picture), 1, model).measure(700)
    if len(points) < 8:
        return np.empty((0, 2, LENGTH), np.float16)
    pairs, tree, unpaired = [], KDTree(points), np.ones(len(points), bool)
    for harshness in np.sort(rng.random(PHOTOS_A_PICTURE))[::-1]:
        inked = np.ascontiguousarray(picture[..., rng.permutation(3)]) if rng.random() < 0.3 else picture
        shot = photograph(rng, inked, ground, rng.uniform(230, 480), harshness)
        seen = Pyramid(load(shot.jpeg), 1, model).measure(1000)
        place, zoom, heading = _carried_back(shot.source, seen.points, seen.angles)
        gap, nearest = tree.query(place, 4)
        same = (
            (gap < NEAR * scales[nearest] / PATCH)
            & (abs(np.log(scales[nearest] / (seen.scales * zoom)[:, None])) < 0.85 * math.log(STEP))
            & (np.cos(angles[nearest] - heading[:, None]) > math.cos(TURN))
            & unpaired[nearest]  # a point in two pairs would be its own negative
        )
        own, first = np.unique(nearest[same], return_index=True)
        unpaired[own] = False
        pairs.append(np.stack([pooled[own], seen.gradients[same.nonzero()[0][first]]], 1))
    return np.concatenate(pairs).astype(np.float16)


def _carried_back(source: np.ndarray, points: np.ndarray, angles: np.ndarray) -> tuple[np.ndarray, ...]:
    """Where a photo's points are on the picture, how many of its pixels one of the photo's spans, and their angles."""

    def at(dx: np.ndarray | float, dy: np.ndarray | float) -> np.ndarray:
        places = (points + np.stack([dx, dy], -1)).astype(np.float32)
        return cv2.remap(source, places[None], None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0] @ [1, 1j]

    cos, sin, place = 3 * np.cos(angles), 3 * np.sin(angles), at(0.0, 0.0)
    across, along = at(cos, sin) - place, at(-sin, cos) - place  # a gradient stays normal to its edge
    zoom = np.sqrt(abs((across.conj() * along).imag)) / 3 + 1e-9
    return np.c_[place.real, place.imag], zoom, np.angle(along) - math.pi / 2


def fit_descriptor(pairs: np.ndarray, steps: int) -> Network:
    """InfoNCE on soft bits, for all 256 and for the first 128 alone."""
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    sample = pairs[:100_000].astype(np.float32).reshape(-1, LENGTH)
    mean, spread = sample.mean(0), float(sample.std(0).mean())
    inputs = torch.from_numpy((pairs - mean.astype(np.float16)) / np.float16(spread))
    embed = nn.Sequential(nn.Linear(LENGTH, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, DIMENSIONS))
    planes = nn.Parameter(
        torch.cat([nn.init.orthogonal_(torch.empty(DIMENSIONS, DIMENSIONS)) for _ in range(BITS // DIMENSIONS)], 1)
    )
    optimizer = torch.optim.AdamW([*embed.parameters(), planes], weight_decay=0.01)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, total_steps=steps, pct_start=0.05)
    batches: list[np.ndarray] = []
    for step in range(steps):
        if not batches:
            with torch.no_grad():
                anchors = torch.cat([embed(part.float()) for part in inputs[:, 0].split(1 << 14)])
            batches = _batches(rng, nn.functional.normalize(anchors).numpy())
        patches = inputs[batches.pop()].float()
        sharpness = SHARPNESS[0] * (SHARPNESS[1] / SHARPNESS[0]) ** (step / steps)
        sides = nn.functional.normalize(embed(patches), dim=2) @ nn.functional.normalize(planes, dim=0)
        bits = torch.tanh(sharpness * DIMENSIONS**0.5 * 0.5 * sides)
        loss = _contrast(bits) + 0.3 * _contrast(bits[..., : BITS // 2])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    hyperplanes = Layer(planes.detach().numpy(), np.zeros(BITS, np.float32))
    return layer_of(embed[0], mean, spread), layer_of(embed[2]), hyperplanes


def _contrast(bits: torch.Tensor) -> torch.Tensor:
    """Each photo's patch should be nearer to its partner than to the other pictures' patches."""
    unit = nn.functional.normalize(bits, dim=2)
    return nn.functional.cross_entropy(unit[:, 1] @ (unit[:, 0].T / TEMPERATURE), torch.arange(len(bits)))


def _batches(rng: np.random.Generator, anchors: np.ndarray) -> list[np.ndarray]:
    """One pass over the pairs. The groups come from halving them again and again along random directions."""
    groups = [rng.permutation(len(anchors))]
    while len(groups[0]) >= 2 * GROUP:
        halves = []
        for rows in groups:
            along = anchors[rows] @ (anchors[rows[0]] - anchors[rows[-1]])
            halves += [rng.permutation(half) for half in np.array_split(rows[np.argsort(along, kind="stable")], 2)]
        groups = halves
    order = rng.permutation(len(groups))
    return [np.concatenate([groups[k][:GROUP] for k in order[at : at + GROUPS]]) for at in range(0, len(order), GROUPS)]
