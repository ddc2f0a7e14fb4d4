"""Fitting PyTorch's layers, and turning them into the model's."""

import numpy as np
import torch
from torch import nn
from torch.optim.lr_scheduler import LambdaLR

from bitprint.model.network import Layer, Network

UNCLIPPED = 0.9999  # the share of each layer's inputs that stay under 1, where the quantised network clips them


def layer_of(module: nn.Linear, mean: np.ndarray | float = 0, spread: np.ndarray | float = 1) -> Layer:
    """If the module was trained on (inputs - mean) / spread, the layer takes the inputs as they are."""
    weights, bias = (parameter.detach().numpy() for parameter in module.parameters())
    table = weights.T / np.reshape(spread, (-1, 1))
    return Layer(table.astype(np.float32), (bias - np.broadcast_to(mean, len(table)) @ table).astype(np.float32))


def rescaled(network: Network, values: np.ndarray) -> Network:
    """The same function, with each hidden unit scaled to lie between 0 and 1, and at the precision that is saved."""
    layers, scale = [], np.ones(values.shape[1])
    for layer in network:
        values = (values @ layer.weights + layer.bias).clip(0)
        tops = np.quantile(values, UNCLIPPED, axis=0) + 1e-3 if layer is not network[-1] else np.ones(1)
        table = (np.vstack([layer.bias, layer.weights * scale[:, None]]) / tops).astype(np.float16).astype(np.float32)
        layers.append(Layer(table[1:], table[0]))
        scale = tops
    return tuple(layers)


class Optimizer:
    """Muon for the `hidden` weights, which needs far fewer steps than Adam, and Adam for the rest.

    Both rates rise for 50 steps, and then fall to nothing at the last of `steps`.
    """

    def __init__(
        self, network: nn.Module, hidden: list[nn.Parameter], rate: float, decay: float, adam_rate: float, steps: int
    ) -> None:
        others = [parameter for parameter in network.parameters() if not any(parameter is one for one in hidden)]
        optimizers = torch.optim.Muon(hidden, rate, decay), torch.optim.Adam(others, adam_rate)
        schedules = [LambdaLR(one, lambda step: min((step + 1) / 50, 1 - step / steps)) for one in optimizers]
        self._network, self._parts = network, (*optimizers, *schedules)

    def step(self, loss: torch.Tensor, longest_gradient: float | None = None) -> None:
        self._network.zero_grad()
        loss.backward()
        if longest_gradient:
            nn.utils.clip_grad_norm_(self._network.parameters(), longest_gradient)
        for part in self._parts:
            part.step()
