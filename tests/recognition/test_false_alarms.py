"""P-values mean what they say, on drawn pictures that are not in the gallery."""

import numpy as np
from scipy.stats import binom

from bitprint import Gallery, synthetic
from bitprint.images import encode_jpeg

ABSENT, ALPHA = 200, 0.03


def test_absent_pictures_are_significant_no_more_often_than_alpha():
    gallery = Gallery()
    gallery.add_many([encode_jpeg(synthetic.artwork(seed, (240, 320))) for seed in range(60)])
    absent = (encode_jpeg(synthetic.artwork(seed, (240, 320))) for seed in range(1000, 1000 + ABSENT))
    p_values = np.array(
        [min((one.p_value for one in result.candidates), default=1) for result in gallery.recognize_many(absent)]
    )
    most = binom.ppf(0.999, ABSENT, ALPHA)
    assert np.count_nonzero(p_values <= ALPHA) <= most
    assert np.count_nonzero(p_values / 10 <= ALPHA) > most, (
        "this test could not tell if p-values were ten times too small"
    )
