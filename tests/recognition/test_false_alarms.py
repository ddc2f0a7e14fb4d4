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


def test_lines_of_text_are_not_a_tiny_striped_icon():
    icon = np.full((24, 24, 3), 255, np.uint8)
    for left, bottom in ((5, 18), (9, 22), (13, 22), (17, 18)):
        icon[3:bottom, left : left + 2] = 20, 100, 40
    gallery = Gallery()
    gallery.add(icon, "stripes", channels="rgb")
    assert not any(gallery.recognize(synthetic.text_page(seed), channels="rgb").best for seed in range(12))
