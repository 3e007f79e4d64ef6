"""Several samples as one data set, with a column ``sample``."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from regatlas.errors import InputError, examples
from regatlas.io.annotations import storable_annotations
from regatlas.io.context import ReadContext
from regatlas.io.file_names import accession
from regatlas.io.metadata import SAMPLE

# With fewer genes in common than this share of a sample's own, it is of another species or assay.
_LEAST_SHARED_GENES = 0.5
# Barcodes recur between samples, but the genes detected under them agree only in the same cells.
_SAME_CELLS_CORRELATION = 0.95
_FEWEST_TO_CORRELATE = 20
_LARGEST_LOGARITHM = 30  # Even to base 2, this would be a billion reads of one gene.


def combine(samples: dict[str, AnnData], context: ReadContext) -> AnnData:
    """The cells of all, over the genes and layers that all have.

    A gene that one file does not list may be unmeasured there, so it is never filled in as 0.
    Embeddings are left behind: each file's has axes of its own.
    """
    parts = list(samples.values())
    check_units(samples)
    columns = shared_genes({name: part.var for name, part in samples.items()})
    obs = _annotations(samples, context)
    cells = AnnData(obs=obs, var=parts[0].var.iloc[columns[0]])
    if all(part.X is not None for part in parts):
        cells.X = _stacked([part.X for part in parts], columns)
    for name in parts[0].layers:
        if all(name in part.layers for part in parts):
            cells.layers[name] = _stacked([part.layers[name] for part in parts], columns)
    if all(part.raw is not None for part in parts):
        columns = shared_genes({name: part.raw.var for name, part in samples.items()})
        matrix = _stacked([part.raw.X for part in parts], columns)
        cells.raw = AnnData(matrix, var=parts[0].raw.var.iloc[columns[0]])
    if "log1p" in parts[0].uns:
        cells.uns["log1p"] = parts[0].uns["log1p"]
    context.assumed.append(f"{len(samples):,} samples ({examples(samples)}) are combined")
    if (most := max(part.n_vars for part in parts)) > cells.n_vars:
        context.caveats.append(
            f"The samples list different genes. Only the {cells.n_vars:,} that all have are kept, "
            f"of up to {most:,} in one."
        )
    return cells


def genes_detected(samples: dict[str, AnnData]) -> dict[str, pd.Series]:
    return {
        name: pd.Series(np.asarray((cells.X != 0).sum(axis=1)).ravel(), cells.obs_names)
        for name, cells in samples.items()
        if cells.X is not None
    }


def check_distinct(detected: dict[str, pd.Series]) -> None:
    """Refuse a folder's files if, by each cell's number of genes, two hold the same cells."""
    comparable = [name for name, own in detected.items() if own.index.is_unique]
    for one, other in combinations(comparable, 2):
        if accession(one) != accession(other) and accession(one) and accession(other):
            continue
        first, second = detected[one].align(detected[other], join="inner")
        fewest = max(_FEWEST_TO_CORRELATE, min(len(detected[one]), len(detected[other])) / 2)
        if len(first) >= fewest and first.corr(second) > _SAME_CELLS_CORRELATION:
            raise InputError(
                f"{one} and {other} hold the same cells, which would count twice. Name the file "
                "or files to read, in place of their folder."
            )


def check_units(samples: dict[str, AnnData]) -> None:
    units = {_units(cells): name for name, cells in samples.items() if cells.X is not None}
    if len(units) > 1:
        found = examples(f"{name} has {kind}" for kind, name in units.items())
        raise InputError(
            f"The samples are not in the same units: {found}. Name only the files of counts."
        )


def _units(cells: AnnData) -> str:
    values = cells.X.data if sparse.issparse(cells.X) else np.ravel(cells.X)
    if np.nanmin(values, initial=0) < 0:
        return "scaled values"
    some = values[:: 1 + len(values) // 100_000]
    if not (some % 1 > 0).any():
        return "counts"
    if np.nanmax(values) > _LARGEST_LOGARITHM:
        return "fractions on a linear scale"
    base = cells.uns.get("log1p", {}).get("base")
    return f"logarithms to base {base}" if base else "logarithms"


def shared_genes(genes: dict[str, pd.DataFrame]) -> list[np.ndarray]:
    """For each sample, the positions of the genes that all have: by id if all have ids."""
    first, *others = genes.values()
    if all(var.index.equals(first.index) for var in others):
        return [np.arange(len(first))] * len(genes)
    by_id = all("gene_ids" in var for var in genes.values())
    keys = []
    for var in genes.values():
        names = pd.Series(np.asarray(var["gene_ids"] if by_id else var.index, str))
        names = names.str.replace(r"^(ENS\w+)\.\d+$", r"\1", regex=True)
        keys.append(pd.MultiIndex.from_arrays([names, names.groupby(names).cumcount()]))
    shared = keys[0]
    for each in keys[1:]:
        shared = shared[shared.isin(each)]
    if len(shared) < _LEAST_SHARED_GENES * np.median([len(each) for each in keys]):
        sizes = sorted(genes, key=lambda name: len(genes[name]))
        found = (f"{n} has {len(genes[n]):,} ({examples(genes[n].index, 2)})" for n in sizes)
        raise InputError(
            f"The samples have only {len(shared):,} genes in common: {examples(found, 4, 120)}. "
            "Name only files of one species, with the same kind of gene names."
        )
    return [each.get_indexer(shared) for each in keys]


def _stacked(matrices: list[Any], columns: list[np.ndarray]) -> sparse.csr_matrix:
    blocks = []
    for matrix, kept in zip(matrices, columns, strict=True):
        is_whole = np.array_equal(kept, np.arange(matrix.shape[1]))
        blocks.append(sparse.csr_matrix(matrix if is_whole else matrix[:, kept]))
    stacked = sparse.vstack(blocks, format="csr")
    stacked.sort_indices()
    return stacked


def _annotations(samples: dict[str, AnnData], context: ReadContext) -> pd.DataFrame:
    obs = pd.concat([cells.obs for cells in samples.values()])
    codes = np.repeat(np.arange(len(samples)), [cells.n_obs for cells in samples.values()])
    origin = pd.Categorical.from_codes(codes, list(samples))
    if obs.index.has_duplicates:
        obs.index = pd.Index(origin.astype(str)) + "_" + obs.index.astype(str)
        context.assumed.append("cell names recur, so each has its sample's in front")
    if SAMPLE not in obs:
        obs[SAMPLE] = origin
    elif (
        obs[SAMPLE].hasnans or pd.Series(codes).groupby(obs[SAMPLE].to_numpy()).nunique().max() > 1
    ):
        obs = obs.rename(columns={SAMPLE: "sample_in_file"}).assign(**{SAMPLE: origin})
        context.assumed.append("the files' own column sample is now sample_in_file")
    return storable_annotations(obs)
