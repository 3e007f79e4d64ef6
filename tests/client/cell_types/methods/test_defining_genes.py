"""How much of a type's defining genes a cluster shows."""

import numpy as np

from regatlas.cell_types.methods.defining_genes import expressed, shares_shown


def test_a_gene_counts_by_its_share_of_the_highest_level_in_any_type_or_cluster():
    levels = np.array([[100, 100, 0.01], [300 / 90**0.5, 3, 0]])
    degrees = expressed(levels, highest_in_atlas=np.array([300, 0, 0]))
    np.testing.assert_allclose(degrees, [[1, 1, 0], [0.5, 0, 0]], atol=1e-12)


def test_a_list_needs_three_genes_and_half_of_its_own_to_be_measured():
    nan = np.nan
    lists = [[1, 0, 0.5, nan], [1, 1, nan], [1, 1, 1, nan, nan, nan, nan], [1, 0], []]
    owners = np.repeat(range(5), [len(each) for each in lists])
    shares = shares_shown(np.concatenate(lists)[None], owners, 5)
    np.testing.assert_array_equal(shares, [[0.5, nan, nan, 0.5, -np.inf]])
