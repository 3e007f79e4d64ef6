from itertools import combinations

import numpy as np
import pytest

from regatlas.pl.labelling import LETTER, label_places

ROOM, FONT = np.array([300.0, 300.0]), 8


@pytest.mark.parametrize("seed", range(5))
def test_labels_of_close_points_at_an_edge_stay_apart_and_inside(seed):
    rng = np.random.default_rng(seed)
    anchors, letters = rng.uniform([0, 130], [40, 170], (8, 2)), rng.integers(3, 12, 8)
    places = label_places(anchors, list(letters), 0, anchors, ROOM, FONT)
    centres = anchors + [each.offset for each in places]
    halves = np.column_stack([LETTER * letters, np.ones(8)]) * FONT / 2
    assert (centres - halves > -1).all()
    for one, other in combinations(range(8), 2):
        assert (np.abs(centres[one] - centres[other]) > halves[one] + halves[other] - 1).any()


def test_a_centred_label_lies_on_its_point():
    anchors = np.array([[150.0, 150.0]])
    assert list(label_places(anchors, [5], 1, anchors, ROOM, FONT)) == [((0, 0), True)]
