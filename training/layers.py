"""PyTorch's layers as the model's."""

import numpy as np
from torch import nn

from bitprint.model.network import Layer


def layer_of(module: nn.Linear, mean: np.ndarray | float = 0, spread: np.ndarray | float = 1) -> Layer:
    """If the module was trained on (inputs - mean) / spread, the layer takes the inputs as they are."""
    weights, bias = (parameter.detach().numpy() for parameter in module.parameters())
    table = weights.T / np.reshape(spread, (-1, 1))
    return Layer(table.astype(np.float32), (bias - np.broadcast_to(mean, len(table)) @ table).astype(np.float32))
