"""The paper's normalisations, as tables."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
import pandas as pd
from anndata import AnnData

from regatlas.arguments import as_list, check_choice
from regatlas.arguments.documentation import documented
from regatlas.atlas.opening import Database
from regatlas.errors import InputError, examples
from regatlas.matrix.filtered import MOST_DENSE_VALUES, filtered
from regatlas.matrix.methods.normalisation import trimmed_means

Normalisation = Literal["zscore", "trimmed_mean", "trimmed_mean_rescaled", "sqrt", "log2"]


@documented('ra.normalise(cells, "log2", genes=["INS", "GCG"])')
def normalise(
    cells: AnnData,
    method: Normalisation = "zscore",
    *,
    genes: Sequence[str] | None = None,
    paper: bool | None = None,
    db: Database = None,
) -> pd.DataFrame:
    """A dense table of the kept cells and kept (or named) genes. The AnnData is not changed.

    ``zscore`` is within each sample, of log values or, for the paper, of floored linear ones. The
    others start from floored linear values: ``trimmed_mean`` divides each cell by the mean of its
    values between its 0.1 and 0.9 quantiles, and ``trimmed_mean_rescaled`` then multiplies by the
    average of those means; ``sqrt``; ``log2`` of x + 1.

    Parameters
    ----------
    method
        One of the five above.
    genes
        The genes wanted. By default, all kept genes.
    """
    check_choice("normalisation", method, get_args(Normalisation))
    data = filtered(cells, paper=paper, db=db)
    chosen = np.arange(len(data.genes)) if genes is None else data.positions(as_list(genes))
    if genes is not None and (chosen < 0).any():
        absent = examples(np.array(as_list(genes))[chosen < 0])
        raise InputError(f"These are not among the kept genes: {absent}. Leave them out.")
    if len(chosen) * len(data.cells) > MOST_DENSE_VALUES:
        raise InputError(
            f"{len(data.cells):,} cells × {len(chosen):,} genes exceed the limit of "
            f"{MOST_DENSE_VALUES:,} values for a dense table. Name fewer with genes=."
        )
    values = data.zscores(chosen) if method == "zscore" else data.floored(chosen)
    if method.startswith("trimmed_mean"):
        means = trimmed_means(data.linear(), data.thresholds.floor)
        if np.isnan(means).any():
            raise InputError(
                f"{np.isnan(means).sum():,} cells have no value between their 0.1 and 0.9 "
                f"quantiles ({examples(data.cells[np.isnan(means)], 3)}), and so no trimmed mean. "
                "Data this sparse is better normalised by each cell's total, as every step does."
            )
        values /= means[:, None] / (means.mean() if method.endswith("rescaled") else 1)
    elif method != "zscore":
        values = np.sqrt(values) if method == "sqrt" else np.log2(values + 1)
    return pd.DataFrame(values, data.cells, data.genes[chosen], copy=False)
