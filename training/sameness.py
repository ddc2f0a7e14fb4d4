"""The network that says whether an object is a reference's item. It mirrors `bitprint.verify.comparison.read_cells`."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from bitprint.model.network import Network
from bitprint.verify.cells import SEEN, VALUES
from bitprint.verify.comparison import CHANGED, CHANNELS, DILATIONS, Layers
from training.layers import layer_of
from training.observing import UNKNOWN, Compared

BATCH = 32
# What an example counts for, by its kind and by whether it is the same item. To refuse a true item is the worse error.
WEIGHTS = {
    ("drawn", True): 1.3,
    ("drawn", False): 1.0,
    ("real", True): 2.5,
    ("real", False): 2.0,
    ("altered", False): 0.6,
    ("unrelated", False): 2.0,
}


class Sameness(nn.Module):
    """`mean` and `spread` standardise the summary."""

    def __init__(self, mean: np.ndarray, spread: np.ndarray) -> None:
        super().__init__()
        self.mean, self.spread = mean, spread
        self.cell, self.block = nn.Linear(VALUES, CHANNELS), nn.Linear(4 * CHANNELS, CHANNELS)
        self.near, self.middle, self.far = (nn.Conv2d(CHANNELS, CHANNELS, 3, padding=d, dilation=d) for d in DILATIONS)
        self.context, self.places = nn.Linear(CHANNELS + len(mean), CHANNELS), nn.Linear(CHANNELS, 2)
        self.pooled, self.decision = nn.Linear(2 * CHANNELS + len(mean) + 2, CHANNELS), nn.Linear(CHANNELS, 1)
        nn.init.normal_(self.cell.weight, std=0.6)

    def forward(self, values: torch.Tensor, summary: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """(n, rows, columns, 2, 2, VALUES) and (n, summary) to the log odds, each block's two, and which are seen."""
        seen = (values[..., 0, 0, SEEN] + values[..., 1, 1, SEEN] > 0)[..., None]
        mask, count = seen.to(values.dtype), seen.sum((1, 2)).clamp(1)
        summary = (summary - torch.from_numpy(self.mean)) / torch.from_numpy(self.spread)
        if self.training:
            summary = summary + 0.25 * torch.randn_like(summary)

        def convolved(layer: nn.Module, grid: torch.Tensor) -> torch.Tensor:
            return grid + layer(grid.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).relu() * mask

        grid = convolved(self.near, self.block(self.cell(values).relu().flatten(3)).relu() * mask)
        grid = grid + self.context(torch.cat([grid.sum((1, 2)) / count, summary], 1)).relu()[:, None, None] * mask
        grid = convolved(self.far, convolved(self.middle, grid))
        places = self.places(grid).float()
        changed = places[..., CHANGED, None].masked_fill(~seen, -30)
        change = changed.amax((1, 2)) / 4, (torch.sigmoid(changed).sum((1, 2)) / count + 0.001).sqrt()
        largest = functional.adaptive_max_pool2d(grid.permute(0, 3, 1, 2), 1).flatten(1)
        pooled = torch.cat([grid.sum((1, 2)) / count, largest, summary, *change], 1)
        return self.decision(self.pooled(pooled).relu())[:, 0].float(), places, seen

    def as_network(self) -> Network:
        def standardised(layer: nn.Linear, before: int, after: int) -> tuple[np.ndarray, ...]:
            return np.pad(self.mean, (before, after)), np.pad(self.spread, (before, after), constant_values=1)

        shifts = {
            "context": standardised(self.context, CHANNELS, 0),
            "pooled": standardised(self.pooled, 2 * CHANNELS, 2),
        }
        return tuple(layer_of(getattr(self, name), *shifts.get(name, ())) for name in Layers._fields)


def fit_sameness(examples: list[Compared], epochs: int) -> Network:
    """On the picture's label and on each block's, with flips and turns."""
    torch.manual_seed(0)
    rng, summaries = np.random.default_rng(0), np.array([example.summary for example in examples])
    network = Sameness(summaries.mean(0), summaries.std(0) + 0.05).to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    steps = epochs * -(-len(examples) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, total_steps=steps, pct_start=0.1)
    for _ in range(epochs):
        for batch in _batches(rng, examples):
            values, labels = _stacked(rng, batch)
            log_odds, places, seen = network(values, torch.from_numpy(np.array([one.summary for one in batch])))
            same, weights = torch.tensor([(one.same, WEIGHTS[one.kind, one.same]) for one in batch]).T
            loss = functional.binary_cross_entropy_with_logits(log_odds, same * 0.998 + 0.001, weights)
            known = (labels != UNKNOWN) & seen
            # A changed word counts for as much as a changed half.
            marked = (labels == 1).sum((1, 2), keepdim=True)
            emphasis = known * torch.where(labels == 1, (60 / (marked + 4)).clamp(0.5, 6), 1)
            per_block = functional.binary_cross_entropy_with_logits(
                places, (labels == 1).float(), emphasis, reduction="none"
            )
            optimizer.zero_grad()
            (loss + (per_block.sum((0, 1, 2)) * torch.tensor([5.0, 1.5])).sum() / seen.sum()).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 2)
            optimizer.step()
            schedule.step()
    return network.as_network()


def _batches(rng: np.random.Generator, examples: list[Compared]) -> Iterator[list[Compared]]:
    """Of frames of about one shape, so that little is padding."""
    shapes = np.sort([example.values.shape[:2] for example in examples], axis=1)
    order = np.lexsort((rng.random(len(shapes)), shapes[:, 1] // 3, shapes[:, 0] // 3))
    for start in rng.permutation(np.arange(0, len(order), BATCH)):
        yield [examples[k] for k in order[start : start + BATCH]]


def _stacked(rng: np.random.Generator, batch: list[Compared]) -> tuple[torch.Tensor, torch.Tensor]:
    sides = np.sort([example.values.shape[:2] for example in batch], axis=1).max(0)[:: rng.choice([1, -1])]
    values = np.zeros((len(batch), *sides, 2, 2, VALUES), np.int8)
    labels = np.full((len(batch), *sides, 2), UNKNOWN, np.int8)
    for k, example in enumerate(batch):
        cells, places = example.values, example.places
        if (cells.shape[0] < cells.shape[1]) != (sides[0] < sides[1]) and sides[0] != sides[1]:
            cells, places = cells.transpose(1, 0, 3, 2, 4), places.transpose(1, 0, 2)
        down, across = rng.choice([1, -1], 2)
        rows, columns = cells.shape[:2]
        values[k, :rows, :columns], labels[k, :rows, :columns] = (
            cells[::down, ::across, ::down, ::across],
            places[::down, ::across],
        )
    return torch.from_numpy(values).float().div_(127), torch.from_numpy(labels)
