import numpy as np
import pytest
import scipy.linalg
from pytest import approx

from bitprint import stats
from bitprint.errors import ArgumentError


def test_the_last_block_is_shorter_and_the_last_level_is_one_number():
    assert stats.block_sizes(486) == [1, 2, 4, 8, 16, 32, 64, 128, 256, 486]
    assert stats.block_sizes(1) == [1]
    assert stats.block_sums(np.ones(486), 128).tolist() == [128, 128, 128, 102]


@pytest.mark.parametrize("block", [0, -1, 1.5, "2"])
def test_a_block_is_a_positive_whole_number(block):
    with pytest.raises(ArgumentError, match="block"):
        stats.block_sums([0.5, 0.5], block)


def test_informative_bits_are_those_that_differ_and_never_a_constant():
    rng = np.random.default_rng(0)
    references = [rng.random((200, 5)) < [0.5, 1, p, 0.5, 1 - p] for p in (0.2, 0.5, 0.8)]
    order = stats.informative_bits(references, 5)
    assert (set(order[:2]), order[-1]) == ({2, 4}, 1)


def test_walsh_hadamard_is_scipys_matrix_with_the_coarsest_rows_first():
    profile = np.random.default_rng(0).random(16)
    bit_reversed = [int(f"{row:04b}"[::-1], 2) for row in range(16)]
    spectrum = stats.walsh_hadamard(profile)
    assert spectrum == approx(scipy.linalg.hadamard(16)[bit_reversed] @ profile / 4)
    assert spectrum[:4] == approx(stats.walsh_hadamard(stats.block_sums(profile, 4)) / 2)
    assert np.linalg.norm(stats.walsh_hadamard(profile[:11])) == approx(np.linalg.norm(profile[:11]))
