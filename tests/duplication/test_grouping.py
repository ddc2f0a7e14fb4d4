import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bitprint.duplication.grouping import grouped, ranked
from bitprint.duplication.links import Link

SIZES = dict.fromkeys(range(8), (100, 100))


def link(container, contained, share=1.0, at=0, agreement=1.0, better=None):
    return Link(container, contained, share == 1, share, False, np.eye(3), np.full((4, 2), at), agreement, better)


def members(links):
    return sorted(sorted(ranked(group, int)) for group in grouped(links, SIZES))


def test_a_picture_joins_the_layouts_that_reuse_it():
    assert members([link(1, 0, 0.2, at=10), link(2, 0, 0.3, at=40)]) == [[0, 1, 2]]


def test_a_logo_and_its_copies_join_no_unrelated_pictures():
    assert members([link(0, 3), link(1, 0, 0.02, at=10), link(2, 3, 0.02, at=40)]) == [[0, 3]]


def test_a_small_detail_joins_pictures_that_are_related_already():
    assert members([link(1, 0, 0.03), link(2, 0, 0.01), link(2, 1, 0.3)]) == [[0, 1, 2]]


def test_a_piece_of_a_frame_joins_only_the_picture_that_it_fits_best():
    assert members([link(k, 0, 0.2, agreement=0.9 + 0.1 * (k == 2)) for k in (1, 2, 3)]) == [[0, 2]]


def test_layouts_on_one_background_do_not_join_their_pictures():
    assert members([link(1, 0, 0.1), link(3, 2, 0.1), link(1, 3, agreement=0.9)]) == [[0, 1], [2, 3]]


def test_a_copy_of_a_worse_picture_is_not_the_best():
    assert ranked([link(0, 1, 0.2, better=0), link(1, 2)], int) == [0, 2, 1]


@given(st.lists(st.tuples(st.permutations(range(8)), st.sampled_from([1, 0.5, 0.02]), st.integers(0, 9)), max_size=12))
def test_groups_are_disjoint_and_whole_copies_are_never_parted(drawn):
    links = [link(*order[:2], share, at) for order, share, at in drawn]
    groups = members(links)
    assert sum(map(len, groups)) == len({index for group in groups for index in group})
    assert all(any({one.container, one.contained} <= set(group) for group in groups) for one in links if one.whole)
