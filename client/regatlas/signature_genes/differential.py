"""Genes that are higher in each cluster than in the rest.

Steps that only need the numbers call ``FilteredMatrix.tests``, which records nothing.
"""

import math

import numpy as np
import pandas as pd
from anndata import AnnData

from regatlas.arguments import check_choice, check_counts
from regatlas.arguments.documentation import documented
from regatlas.atlas.opening import Database
from regatlas.errors import InputError
from regatlas.genes import Species
from regatlas.matrix.filtered import FilteredMatrix, filtered
from regatlas.matrix.groups import Groups, comparable_groups
from regatlas.matrix.methods.scale import ScaleOption
from regatlas.notes import warn
from regatlas.numeric.arrays import FloatArray
from regatlas.results.cell_labels import labels
from regatlas.results.records import RECORDS_KEY
from regatlas.results.signature_genes import DIFFERENTIAL_EXPRESSION
from regatlas.stats import METHODS, ClusterTests, Method

_SCANPY_FIELDS = {
    "names": ("gene", object),
    "scores": ("statistic", np.float32),
    "pvals": ("pvalue", float),
    "pvals_adj": ("padj", float),
    "logfoldchanges": ("log2_fold_change", np.float32),
}


@documented('ra.differential_expression(cells, method="wilcoxon")')
def differential_expression(
    cells: AnnData,
    clusters: str | None = None,
    *,
    method: Method = "auto",
    key_added: str = "rank_genes_groups",
    seed: int = 0,
    paper: bool | None = None,
    layer: str | None = None,
    scale: ScaleOption = "auto",
    species: Species | None = None,
    db: Database = None,
    threads: int | None = None,
) -> pd.DataFrame:
    """Test, one-sided, whether each gene is higher in each cluster than in all other cells.

    Parameters
    ----------
    method
        ``auto`` is Welch's t-test, but Wilcoxon's test where a side has 5 cells or fewer. Except
        for the paper, it gives no p below Student's, and tests a cluster that holds most of the
        cells by Wilcoxon's test.
    key_added
        Where in ``uns`` the result also goes, in the layout of scanpy's ``rank_genes_groups``.
    seed
        For SAMseq's resampling.
    paper
        Test the selected genes on the floored linear scale, not the kept genes on the log scale.
        By default as in ``ra.preprocess``.

    Returns
    -------
    One row per cluster and gene, most significant first: ``cluster``, ``gene``, ``statistic``,
    ``pvalue``, ``padj``, ``log2_fold_change``, the ``mean`` of the tested values and the
    ``fraction`` of cells with the gene, both also for the rest, the ``method``, and the gene's
    current ``symbol``.
    """
    check_choice("method", method, METHODS)
    check_counts(seed=(seed, 0))
    if key_added == RECORDS_KEY:
        raise InputError(f"uns[{key_added!r}] holds every step's record. Choose another key_added.")
    data = filtered(
        cells, layer=layer, scale=scale, species=species, db=db, paper=paper, threads=threads
    )
    groups = comparable_groups(data, clusters)
    tests = data.tests(groups.codes, method, data.candidates, seed)
    size = tests.moments.size[:, 0]
    if tests.methods[largest := size.argmax()] == "welch" and size[largest] > 2 / 3 * size.sum():
        warn(
            f"Cluster {groups.names[largest]} far outnumbers the rest, so Welch's p-values are too "
            "small for its rarely detected genes. Wilcoxon's test has no such fault."
        )
    table = _table(data, groups, tests)
    parameters = {"clusters": groups.column, "method": method, "seed": seed, **data.summary()}
    DIFFERENTIAL_EXPRESSION.write(cells, parameters, {"genes": table})
    _write_for_scanpy(data, key_added, table, groups.column, method)
    return table


def _table(data: FilteredMatrix, groups: Groups, tests: ClusterTests) -> pd.DataFrame:
    own, rest = tests.moments, tests.moments.rest
    tested, n_genes = np.flatnonzero(tests.tested), tests.log_p.shape[1]
    # Permutation p-values tie at their least value, and follow the statistic anyway.
    weakness = -tests.statistic if "samseq" in tests.methods else tests.log_p
    order = np.argsort(weakness[tested], axis=1, kind="stable")
    places = (order + n_genes * tested[:, None]).ravel()
    numbers = {
        "statistic": tests.statistic,
        "pvalue": tests.pvalue,
        "padj": tests.padj,
        "log2_fold_change": np.log2(_linear(data, own.mean) / _linear(data, rest.mean)),
        "mean": own.mean,
        "mean_rest": rest.mean,
        "fraction": own.fraction,
        "fraction_rest": rest.fraction,
    }
    cluster = np.repeat(np.arange(len(tested)), n_genes)

    def categorical(values: object) -> pd.Categorical:
        return pd.Categorical.from_codes(*pd.factorize(np.asarray(values, object)))

    columns = {
        "cluster": categorical([groups.names[each] for each in tested])[cluster],
        "gene": categorical(data.genes[data.candidates])[order.ravel()],
        **{name: values.take(places) for name, values in numbers.items()},
        "method": categorical([tests.methods[each] for each in tested])[cluster],
        "symbol": categorical(data.symbols[data.candidates])[order.ravel()],
    }
    return pd.DataFrame(columns, copy=False)


def _linear(data: FilteredMatrix, mean: FloatArray) -> FloatArray:
    """A mean of the tested values on the linear scale, for logarithms just as scanpy takes it."""
    if data.paper:
        return mean
    return np.expm1(np.maximum(mean, 0) * math.log(data.expression.scale.base)) + 1e-9


def _write_for_scanpy(
    data: FilteredMatrix, key: str, table: pd.DataFrame, column: str, method: str
) -> None:
    """From the highest gene to the lowest, which a negative ``n_genes`` takes from the end.

    Untested genes stand between, with NaN, because some of scanpy's plots insist on every gene.
    """
    cells, layer = data.source, data.expression.layer
    untested = data.expression.names.delete(data.columns[data.candidates]).to_numpy(object)
    names = table["cluster"].cat.categories.tolist()
    text = labels(cells, column)
    if not cells.obs[column].astype(object).equals(text.astype(object)):
        column = f"regatlas_{column}_text".replace("/", "_")  # scanpy's plots need text labels.
        cells.obs[column] = text
    result: dict[str, object] = {
        "params": {
            "groupby": column,
            "reference": "rest",
            "method": "t-test" if method == "welch" else method,
            "use_raw": layer == "raw",
            "corr_method": "permutation" if method == "samseq" else "benjamini-hochberg",
            **({} if layer in ("X", "raw") else {"layer": layer}),
        }
    }
    statistic = table["statistic"].to_numpy().reshape(len(names), -1)
    statistic = np.hstack([statistic, np.zeros((len(names), len(untested)))])
    order = np.argsort(np.where(statistic > 0, -np.inf, -statistic), axis=1, kind="stable")
    for field, (source, dtype) in _SCANPY_FIELDS.items():
        by_cluster = table[source].to_numpy(dtype).reshape(len(names), -1)
        more = untested if field == "names" else np.full(len(untested), np.nan, dtype)
        arrays = [
            np.append(tested, more)[own] for tested, own in zip(by_cluster, order, strict=True)
        ]
        result[field] = np.rec.fromarrays(arrays, [(name, dtype) for name in names])
    cells.uns[key] = result
