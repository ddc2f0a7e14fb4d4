import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitprint.jit import dense
from bitprint.model.network import Layer


def random_layer(rng, inputs, outputs):
    return Layer(rng.normal(size=(inputs, outputs)).astype("f4"), rng.normal(size=outputs).astype("f4"))


@given(st.integers(0, 999), st.integers(0, 10), st.integers(1, 40), st.integers(1, 70))
def test_a_network_against_matrix_products(seed, rows, width, outputs):
    rng = np.random.default_rng(seed)
    first, second, inputs = random_layer(rng, width, 32), random_layer(rng, 32, outputs), rng.normal(size=(rows, width))
    plain = (inputs @ first.weights + first.bias).clip(0) @ second.weights + second.bias
    np.testing.assert_allclose(dense.run((first, second), inputs), plain, atol=1e-3)


def test_taps_read_neighbouring_rows():
    rng, rows, taps = np.random.default_rng(0), np.array([2, 3, 7, 5]), np.array([-2, 0, 1])
    layer, inputs = random_layer(rng, 15, 32), rng.normal(size=(9, 5))
    plain = inputs[rows[:, None] + taps].reshape(4, 15) @ layer.weights + layer.bias
    np.testing.assert_allclose(
        dense.convolve(layer.slabs, inputs.astype("f4"), False, rows, taps)[rows], plain, atol=1e-4
    )


def test_inputs_of_another_width_are_refused():
    with pytest.raises(ValueError, match="another number of inputs"):
        dense.run((random_layer(np.random.default_rng(0), 4, 1),), np.zeros((1, 5)))
