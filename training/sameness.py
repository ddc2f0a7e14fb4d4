"""The network that says whether an object is a reference's item. It mirrors `bitprint.verify.comparison.read_cells`."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from bitprint.model.network import Network
from bitprint.verify.cells import CORRELATION, PHOTO_EDGES, REFERENCE_EDGES, SEEN, VALUES
from bitprint.verify.comparison import CHANGED, CHANNELS, DILATIONS, Layers
from training.layers import Optimizer, layer_of
from training.observing import UNKNOWN, Compared

BATCH, RATE, DECAY = 32, 0.02, 0.02
SUMMARY_NOISE = 0.25  # in spreads, so that the few real items cannot be known by their summaries
# A change can be seen if it covers this share of the blocks, or brings the correlation under this share of the usual.
FEWEST_CHANGED_BLOCKS, LARGE_CHANGE, LEGIBLE = 4, 0.1, 0.8
BLOCK_WEIGHTS = 5.0, 1.5  # of the blocks' two labels, against the picture's
# What an example counts for, by its kind and by whether it is the same item. To refuse a true item is the worse error.
WEIGHTS = {
    ("drawn", True): 1.3,
    ("drawn", False): 1.0,
    ("real", True): 2.5,
    ("real", False): 2.0,
    ("altered", False): 1.0,
    ("unrelated", False): 2.0,
}


class Sameness(nn.Module):
    """`cell_scale` and `summary_scale` are the (mean, spread) by which the inputs are standardised."""

    def __init__(self, cell_scale: np.ndarray, summary_scale: np.ndarray) -> None:
        super().__init__()
        self.cell_scale, self.summary_scale, whole = cell_scale, summary_scale, summary_scale.shape[1]
        self.cell, self.block = nn.Linear(VALUES, CHANNELS), nn.Linear(4 * CHANNELS, CHANNELS)
        self.near, self.middle, self.far = (nn.Linear(9 * CHANNELS, CHANNELS) for _ in DILATIONS)
        self.context, self.places = nn.Linear(CHANNELS + whole, CHANNELS), nn.Linear(CHANNELS, 2)
        self.pooled, self.decision = nn.Linear(2 * CHANNELS + whole + 2, CHANNELS), nn.Linear(CHANNELS, 1)

    def forward(self, values: torch.Tensor, summary: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """From int8 cells and summaries: the log odds, each block's two, and which blocks are seen."""
        seen = ((values[..., 0, 0, SEEN] > 0) | (values[..., 1, 1, SEEN] > 0))[..., None]
        mask, count = seen.to(torch.bfloat16), seen.sum((1, 2)).clamp(1)
        (mean, spread), (summary_mean, summary_spread) = map(torch.from_numpy, (self.cell_scale, self.summary_scale))
        summary = (summary - summary_mean) / summary_spread + SUMMARY_NOISE * torch.randn_like(summary)

        def convolved(layer: nn.Linear, grid: torch.Tensor, dilation: int) -> torch.Tensor:
            kernel = layer.weight.view(CHANNELS, 3, 3, CHANNELS).permute(0, 3, 1, 2)
            outputs = functional.conv2d(
                grid.permute(0, 3, 1, 2), kernel, layer.bias, padding=dilation, dilation=dilation
            )
            return grid + outputs.permute(0, 2, 3, 1).relu() * mask

        weight, bias = self.cell.weight / (127 * spread), self.cell.bias - self.cell.weight @ (mean / spread)
        with torch.autocast("cpu", torch.bfloat16):
            cells = functional.linear(values.to(torch.bfloat16), weight, bias).relu_()
            grid = convolved(self.near, self.block(cells.flatten(3)).relu() * mask, DILATIONS[0])
            grid = grid + self.context(torch.cat([grid.sum((1, 2)) / count, summary], 1)).relu()[:, None, None] * mask
            grid = convolved(self.far, convolved(self.middle, grid, DILATIONS[1]), DILATIONS[2]).float()
        places = self.places(grid)
        changed = places[..., CHANGED, None].masked_fill(~seen, -30)
        change = changed.amax((1, 2)) / 4, (torch.sigmoid(changed).sum((1, 2)) / count + 0.001).sqrt()
        largest = functional.adaptive_max_pool2d(grid.permute(0, 3, 1, 2), 1).flatten(1)
        pooled = torch.cat([grid.sum((1, 2)) / count, largest, summary, *change], 1)
        return self.decision(self.pooled(pooled).relu())[:, 0], places, seen

    def as_network(self) -> Network:
        def among_others(before: int, after: int) -> tuple[np.ndarray, ...]:
            mean, spread = self.summary_scale
            return np.pad(mean, (before, after)), np.pad(spread, (before, after), constant_values=1)

        scales = {
            "cell": self.cell_scale,
            "context": among_others(CHANNELS, 0),
            "pooled": among_others(2 * CHANNELS, 2),
        }
        return tuple(layer_of(getattr(self, name), *scales.get(name, ())) for name in Layers._fields)


def fit_sameness(examples: list[Compared], epochs: int, seed: int) -> Network:
    """On the picture's label and on each block's, with flips and turns."""
    torch.manual_seed(seed)
    examples = list(filter(is_fair, examples))
    rng, summaries = np.random.default_rng(seed), np.array([example.summary for example in examples])
    cells = np.concatenate([example.values.reshape(-1, VALUES)[::50] for example in examples[::10]]) / np.float32(127)
    network = Sameness(*(np.array([table.mean(0), table.std(0) + 0.05]) for table in (cells, summaries)))
    hidden = [layer.weight for layer in network.children() if layer.out_features == CHANNELS]
    optimizer = Optimizer(network, hidden, RATE, DECAY, 4e-3, epochs * -(-len(examples) // BATCH))
    for _ in range(epochs):
        for batch in _batches(rng, examples):
            optimizer.step(_loss(network, batch, *_stacked(rng, batch)), longest_gradient=2)
    return network.as_network()


def is_fair(example: Compared) -> bool:
    """False for a look-alike whose change the photo is too poor to show. It would teach the network to doubt blur."""
    changed, unchanged = example.places[..., CHANGED] == 1, example.places[..., CHANGED] == 0
    if example.same or (example.places == UNKNOWN).all():
        return True
    if np.count_nonzero(changed) < FEWEST_CHANGED_BLOCKS:
        return False
    cells = example.values.reshape(*changed.shape, 4, VALUES) / np.float32(127)
    marks = np.maximum(cells[..., REFERENCE_EDGES], cells[..., PHOTO_EDGES]) ** 2

    def correlation(blocks: np.ndarray) -> float:
        return np.vdot(marks[blocks], cells[blocks][..., CORRELATION]) / (marks[blocks].sum() + 1e-6)

    return changed.mean() > LARGE_CHANGE or correlation(changed) < LEGIBLE * correlation(unchanged) - 0.1


def _loss(network: Sameness, batch: list[Compared], values: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    log_odds, places, seen = network(values, torch.from_numpy(np.array([one.summary for one in batch])))
    same, weights = torch.tensor([(one.same, WEIGHTS[one.kind, one.same]) for one in batch]).T
    whole = functional.binary_cross_entropy_with_logits(log_odds, same * 0.998 + 0.001, weights)
    marked = labels == 1
    boost = (60 / (marked.sum((1, 2), keepdim=True) + 4)).clamp(
        0.5, 6
    )  # a changed word counts as much as a changed half
    emphasis = ((labels != UNKNOWN) & seen) * torch.where(marked, boost, 1) * torch.tensor(BLOCK_WEIGHTS)
    return (
        whole
        + functional.binary_cross_entropy_with_logits(places, marked.float(), emphasis, reduction="sum") / seen.sum()
    )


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
    return torch.from_numpy(values), torch.from_numpy(labels)
