import numpy as np
import pytest

from bitprint.verify.contrast import _telling_weight


def test_a_point_counts_where_the_two_differ_or_off_the_second():
    differing = np.float32([[0, 0.5, 0], [0, 0, 0.25]])
    in_cells = np.array([(1.9, 0.1), (2.5, 1.5), (0.5, 0.5), (1.5, -0.5), (3, 1), (0.5, 0.5)])
    on_second = np.array([(0.5, 0.5)] * 5 + [(0.5, 1.1)])
    assert _telling_weight(10.0 ** np.arange(6), in_cells, on_second, differing) == pytest.approx(0.5 + 2.5 + 1e5)
