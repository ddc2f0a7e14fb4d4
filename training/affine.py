"""The network that gives a keypoint its affine frame. It learns from drawn pictures alone.

No frame is prescribed. The network is rewarded when its frames of one point in two views cover the same marks.
Its weights are shared between the 16 directions, so that it treats them alike.
"""

import math
from itertools import pairwise

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from bitprint.features.affine import DIRECTIONS, FIT, OUTPUTS, RADII, SPREAD
from bitprint.model.network import Layer, Network
from training.layers import Optimizer, rescaled
from training.pairs import PATCH_RADIUS, RingPairs

WIDTHS = len(RADII), 16, 12, OUTPUTS  # values for each direction, in the inputs, the hidden layers and the outputs
BATCH, RATE, DECAY = 512, 0.02, 0.02
UNITS = torch.tensor([1, 1.5, 1.5, 0.2, 0.2, 0.15, 0.15, 1])  # of the outputs
RESTRAINT = 0.002  # the cost of a correction of one unit
HALF_MISS = 2.45  # level pixels. Two patches whose marks are this far apart match half of the time
LIKELIEST = 4  # directions of the picture's point that are tried
STEP = math.tau / DIRECTIONS
_TURNED = (torch.arange(DIRECTIONS)[:, None] - torch.arange(DIRECTIONS)) % DIRECTIONS


def fit_affine(pairs: RingPairs, steps: int) -> Network:
    """Raise the chance that two views' frames agree, with each direction as likely as the softmax of its fit."""
    torch.manual_seed(0)
    layers = [nn.Linear(DIRECTIONS * inputs, outputs) for inputs, outputs in pairwise(WIDTHS)]
    optimizer = Optimizer(nn.ModuleList(layers), [layer.weight for layer in layers], RATE, DECAY, 3e-3, steps)
    rings, maps = torch.from_numpy(pairs.rings), torch.from_numpy(pairs.maps)
    for step in range(steps):
        rows = torch.randint(len(rings), (BATCH,))
        values = ((rings[rows] - 0.5) * ((-1) ** step / SPREAD)).bfloat16()  # every other batch is a negative
        for layer in layers:
            values = functional.linear(values, *(table.bfloat16() for table in _in_every_direction(layer)))
            values = values if layer is layers[-1] else values.relu()
        outputs = values.float().unflatten(-1, (DIRECTIONS, OUTPUTS))
        size = outputs[..., FIT + 1 :].square().sum(-1).mean()
        optimizer.step(RESTRAINT * size - torch.log(_agreement(outputs * UNITS, maps[rows]) + 0.1).mean())
    tables = [[table.detach().numpy() for table in _in_every_direction(layer)] for layer in layers]
    first, middle, last = (Layer(weights.T, bias) for weights, bias in tables)
    units = np.tile(UNITS.numpy(), DIRECTIONS)
    first = Layer(first.weights / SPREAD, first.bias - 0.5 / SPREAD * first.weights.sum(0))
    sample = pairs.rings[:: 1 + len(rings) // 50_000, 0].astype(np.float32)
    return rescaled((first, middle, Layer(last.weights * units, last.bias * units)), sample)


def _in_every_direction(layer: nn.Linear) -> tuple[torch.Tensor, torch.Tensor]:
    """The weights and the bias of the dense layer that applies one direction's layer to each."""
    turned = layer.weight.view(layer.out_features, DIRECTIONS, -1)[:, _TURNED]
    return turned.permute(2, 0, 1, 3).reshape(-1, layer.in_features), layer.bias.repeat(DIRECTIONS)


def _agreement(outputs: torch.Tensor, maps: torch.Tensor) -> torch.Tensor:
    """(n,): each pair's chance of a match, from (n, 2, DIRECTIONS, OUTPUTS) outputs."""
    chances, (*_, turn, _, _) = outputs[..., FIT].softmax(-1), maps.T[..., None]
    own = chances[:, 0].topk(LIKELIEST).indices
    other = ((own - turn / STEP).round().long()[..., None] + torch.tensor([-1, 0, 1])).flatten(1) % DIRECTIONS
    own = own.repeat_interleave(3, 1)
    first, second = _corrections(outputs[:, 0], own, 0), _corrections(outputs[:, 1], other, turn)
    x, y, zoom, turn, stretch, shear = (a - b - c for a, b, c in zip(first, second, maps.T[..., None], strict=True))
    turn = (turn + math.pi) % math.tau - math.pi
    miss = x**2 + y**2 + PATCH_RADIUS**2 * (zoom**2 + turn**2 + stretch**2 + shear**2)
    return (chances[:, 0].gather(1, own) * chances[:, 1].gather(1, other) / (1 + (miss / HALF_MISS**2) ** 2)).sum(1)


def _corrections(outputs: torch.Tensor, directions: torch.Tensor, turn: torch.Tensor | float) -> list[torch.Tensor]:
    """Some directions' frames, like the columns of `RingPairs.maps`, in axes that are turned by `turn`."""
    chosen, facing = outputs.gather(1, directions[..., None].expand(-1, -1, OUTPUTS)), directions * STEP
    _, along, across, zoom, more, stretch, shear, _ = chosen.unbind(-1)
    return [*_turned(along, across, facing + turn), zoom, facing + more, *_turned(stretch, shear, 2 * (facing + turn))]


def _turned(x: torch.Tensor, y: torch.Tensor, angle: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    cos, sin = angle.cos(), angle.sin()
    return x * cos - y * sin, x * sin + y * cos
