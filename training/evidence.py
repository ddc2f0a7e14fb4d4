"""The network behind the test for chance, and the law of its output for photos that show no reference."""

import numpy as np
import torch
from torch import nn

from bitprint.jit import dense
from bitprint.model.network import Layer, Network
from bitprint.model.settings import Null
from bitprint.verify.measurements import Appearance, Support
from training.layers import layer_of
from training.observing import Tested

MEASUREMENTS = Appearance._fields + Support._fields
# The loss discourages the evidence from falling as one of these rises. It does not forbid it.
RISING = "agreement", "log_agreeing_corners", "correlation", "log_rarity", "log_uniqueness", "light_elsewhere", "hue"
HIDDEN, BATCH = 64, 512
NOISE = 0.2  # added to the measurements, in spreads, so that the evidence is smooth in them
MISLABELLED = 0.04  # absent posters include sequels and copies, so no one example may pull without limit
LEVELS = 0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01  # the null stops short of the few absent pictures that are not unrelated
# Good enough to choose the examples that the real one is fitted on.
FIRST_GUESS = (
    (Layer(np.array([[{"log_rarity": 3, "agreement": 5}.get(name, 0)] for name in MEASUREMENTS]), np.zeros(1)),),
    Null((3.5, 7.0), (0.7, 0.01)),
)


def fit_evidence(examples: list[Tested], steps: int) -> Network:
    """Logistic regression through two hidden layers."""
    torch.manual_seed(0)
    table = np.array([example.measurements for example in examples], np.float32)
    mean, spread = table.mean(0), table.std(0) + 0.05
    inputs = torch.from_numpy((table - mean) / spread)
    signs = torch.tensor([1.0 if example.true else -1.0 for example in examples])
    weights, rising = (
        torch.tensor([float(example.weight) for example in examples]),
        [MEASUREMENTS.index(name) for name in RISING],
    )
    network = nn.Sequential(
        nn.Linear(len(mean), HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, HIDDEN // 2), nn.ReLU(), nn.Linear(HIDDEN // 2, 1)
    )
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, total_steps=steps)
    for _ in range(steps):
        rows = torch.randint(len(inputs), (BATCH,))
        batch = (inputs[rows] + NOISE * torch.randn(BATCH, len(mean))).requires_grad_()
        evidence = network(batch)[:, 0]
        (slopes,) = torch.autograd.grad(evidence.sum(), batch, create_graph=True)
        chances = torch.sigmoid(signs[rows] * evidence)
        loss = -(weights[rows] * torch.log(MISLABELLED + (1 - MISLABELLED) * chances)).mean()
        optimizer.zero_grad()
        (loss + 0.5 * torch.relu(-slopes[:, rising]).mean()).backward()
        optimizer.step()
        schedule.step()
    return layer_of(network[0], mean, spread), layer_of(network[2]), layer_of(network[4])


def best_evidence(network: Network, photos: list[list[Tested]]) -> np.ndarray:
    """Each photo's highest; -inf for one with no alignment."""
    tables = (np.array([one.measurements for one in tests]).reshape(-1, len(MEASUREMENTS)) for tests in photos)
    return np.array([dense.run(network, table).max(initial=-np.inf) for table in tables])


def fit_null(evidence: np.ndarray) -> Null:
    """The quantiles of the best evidence of photos that the network has not seen."""
    quantiles = np.quantile(evidence.clip(-50), 1 - np.array(LEVELS)) + 1e-6 * np.arange(len(LEVELS))
    return Null(tuple(quantiles.tolist()), LEVELS)
