import os
import platform
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitprint.jit import quantised
from bitprint.model.network import Layer

PROGRAM = """
import sys, numpy as np
from bitprint.jit import quantised
from bitprint.model import default_model
inputs = np.random.default_rng(0).random((50, 128)) / 5
sys.stdout.buffer.write(quantised.run(default_model().descriptor, inputs, 0.45).tobytes())
"""


@given(st.integers(0, 999), st.integers(0, 110), st.integers(1, 20))
def test_a_network_against_matrix_products(seed, rows, fours):
    rng = np.random.default_rng(seed)
    first, second = (Layer(rng.normal(0, 0.1, (a, b)), rng.normal(0, 0.3, b)) for a, b in ((4 * fours, 128), (128, 64)))
    inputs = rng.random((rows, 4 * fours)) * 2.2
    plain = (inputs.clip(0, 2) @ first.weights + first.bias).clip(0, 1) @ second.weights + second.bias
    np.testing.assert_allclose(quantised.run((first, second), inputs, 2), plain, atol=0.06)


def test_inputs_of_another_width_are_refused():
    with pytest.raises(ValueError, match="takes 4 inputs"):
        quantised.run((Layer(np.ones((4, 64)), np.zeros(64)),), np.zeros((1, 8)), 1)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it compiles for older x86 processors")
def test_every_instruction_set_gives_the_same_outputs():
    def outputs(**cpu):
        run = subprocess.run([sys.executable, "-c", PROGRAM], env=os.environ | cpu, capture_output=True, check=True)
        return np.frombuffer(run.stdout, np.float32)

    own = outputs()
    for cpu in ({"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}, {"NUMBA_CPU_NAME": "generic"}):
        assert (outputs(**cpu) - own).std() < 0.002 * own.std()
