"""A user's own network: a table of edges, a GMT file, or the R package's genes × TFs matrix."""

import os
import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from regatlas.atlas import Network
from regatlas.errors import InputError, counted, examples
from regatlas.genes import GeneIndex, Species
from regatlas.io.file_names import TEXT_SUFFIXES, suffix
from regatlas.io.gmt import is_gmt, read_gmt
from regatlas.io.lines import numbered_lines
from regatlas.io.r_files import R_SUFFIXES, read_r_table
from regatlas.io.tables import read_table, to_numbers
from regatlas.notes import note
from regatlas.numeric.arrays import FloatArray

NetworkInput: TypeAlias = pd.DataFrame | str | os.PathLike[str]

_COLUMN_NAMES = {
    "source": ("source", "tf", "regulator"),
    "target": ("target", "gene"),
    "weight": ("weight",),
    "sign": ("mor", "sign", "tfmode"),
}
# Columns of these names give the sign only if they hold nothing but signs.
_PERHAPS_SIGNS = ("mode", "regulation", "direction", "effect")
_SIGNS = {
    1.0: r"\+|\+?1(\.0)?|activat\w*|stimulat\w*|positive|up",
    -1.0: r"-|-1(\.0)?|repress\w*|inhibit\w*|negative|down",
}
_SCENIC_TARGET = re.compile(r"\((?:np\.str_\()?'([^']+)'\)?, (?:np\.\w+\()?\d")


def user_network(
    given: NetworkInput,
    index: GeneIndex,
    *,
    universe: Iterable[object] | None = None,
    species: Species | None = None,
) -> Network:
    """Resolve a network's genes. Only an R matrix, or ``universe``, gives it a universe."""
    if isinstance(given, pd.DataFrame):
        name, edges = "table", _edges(given, "The network")
    else:
        path = Path(given)
        name = path.name
        if path.suffix.lower() in R_SUFFIXES:
            edges, own_universe = _from_matrix(read_r_table(path), name, index)
            universe = own_universe if universe is None else universe
        elif is_gmt(path):
            edges = _from_gene_sets(read_gmt(path))
        elif _is_scenic_table(path):
            edges = _from_scenic_table(path)
        else:
            edges = _edges(read_table(path), name)

    edge_source, sources = _codes(edges["source"])
    edge_target, targets = _codes(edges["target"])
    others = [] if universe is None else list(map(str, universe))
    genes = index.match([*others, *targets], species)
    edge_target = genes.first[len(others) + edge_target]
    if universe is not None and (outside := edge_target >= len(others)).any():
        raise InputError(
            f"Targets of the network are not among the genes given as universe= "
            f"({examples(genes.names[edge_target[outside]].unique())}). Add them to those."
        )

    weight = edges["weight"].to_numpy()
    pairs = edge_source * len(genes.names) + edge_target
    _, first, inverse = np.unique(pairs, return_index=True, return_inverse=True)
    if (clash := weight != weight[first][inverse]).any():
        source, target = sources[edge_source[clash][0]], genes.symbols[edge_target[clash][0]]
        raise InputError(
            f"The network has the edge {source} -> {target} with different weights, perhaps under "
            "two names of the gene. Keep one."
        )
    if len(first) < len(pairs):
        note(f"{len(pairs) - len(first):,} repeated edges of the network count once.")
    first = first[weight[first] != 0]
    return Network(
        sources=sources,
        source_ids=index.match(sources, genes.species).gene_ids,
        genes=genes,
        has_universe=universe is not None,
        edge_source=edge_source[first],
        edge_target=edge_target[first],
        edge_weight=weight[first],
        identity={"network": name},
    )


def _codes(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Each row's position among the column's distinct names, which are text and sorted."""
    codes, names = pd.factorize(column)
    tidy = pd.Index([" ".join(str(name).split()) for name in names.tolist()])
    again, names = pd.factorize(tidy, sort=True)
    if (is_blank := np.append(tidy == "", True)[codes]).any():  # A missing name has the code -1.
        place = f"{column.index.name or 'row'} {examples(column.index[is_blank])}"
        raise InputError(
            f"Some edges of the network have no {column.name} ({place}). Fill them in or drop them."
        )
    return again[codes], names


def _edges(table: pd.DataFrame, what: str) -> pd.DataFrame:
    folded = {str(column).strip().casefold(): column for column in table.columns}
    columns = {
        role: next((folded[name] for name in names if name in folded), None)
        for role, names in _COLUMN_NAMES.items()
    }
    if columns["source"] is None or columns["target"] is None or table.empty:
        raise InputError(
            f"{what} needs rows with the columns source, target and, if it is signed, weight. It "
            f"has {len(table):,} rows with the columns {examples(table.columns)}."
        )
    sign = _signs(table, columns["sign"], [folded[n] for n in _PERHAPS_SIGNS if n in folded])
    if columns["weight"] is not None:
        weight = _signed(_numbers(table, columns["weight"]), sign, what)
    elif sign is not None:
        weight = sign
    else:
        note(f"{what} has no column named weight, so every edge has the weight 1.")
        weight = np.ones(len(table))
    edges = pd.DataFrame(
        {end: table[columns[end]].array for end in ("source", "target")}, table.index
    )
    if not np.isfinite(weight).all():
        source, target = edges.iloc[np.argmin(np.isfinite(weight))]
        raise InputError(
            f"The edge {source} -> {target} has no finite weight. Give it one or drop it."
        )
    return edges.assign(weight=weight)


def _numbers(table: pd.DataFrame, column: str) -> FloatArray:
    if table[column].dtype.kind in "fiub":
        return table[column].to_numpy(float, na_value=np.nan)
    return to_numbers(table, column)


def _signs(table: pd.DataFrame, column: str | None, others: list[str]) -> FloatArray | None:
    """Each edge's mode of regulation, from numbers or from words such as ``repression``."""
    for name in others if column is None else [column]:
        codes, labels = pd.factorize(table[name].astype(str))
        fits = [labels.str.strip().str.fullmatch(words, case=False) for words in _SIGNS.values()]
        if np.any(fits, axis=0).all():
            return np.select(fits, list(_SIGNS))[codes]
    return None if column is None else _numbers(table, column)


def _signed(weight: FloatArray, sign: FloatArray | None, what: str) -> FloatArray:
    """Weights that are mere sizes are multiplied by the mode; signed ones must agree with it."""
    if sign is None:
        return weight
    if not (weight < 0).any():
        return weight * sign
    if (weight * sign < 0).any():
        raise InputError(
            f"{what} has signed weights and a column of signs, and they disagree for "
            f"{counted((weight * sign < 0).sum(), 'edge')}. Remove the column that is wrong."
        )
    return weight


def _is_scenic_table(path: Path) -> bool:
    if suffix(path) not in TEXT_SUFFIXES:
        return False
    top = " ".join(text for _, text in islice(numbered_lines(path), 3))
    return "TargetGenes" in top and "MotifID" in top


def _from_scenic_table(path: Path) -> pd.DataFrame:
    """``pyscenic ctx`` gives a row for each TF and motif. A regulon has the targets of them all.

    Each counts alike, as in AUCell. One that is listed as both activated and repressed has no sign.
    """
    rows = [
        (re.split("[,;\t]", text)[0].strip('"'), target, -1.0 if "'repressing'" in text else 1.0)
        for _, text in numbered_lines(path)
        for target in _SCENIC_TARGET.findall(text)
    ]
    edges = pd.DataFrame(rows, columns=["source", "target", "weight"]).drop_duplicates()
    return _edges(edges.groupby(["source", "target"], as_index=False).sum(), path.name)


def _from_gene_sets(sets: pd.DataFrame) -> pd.DataFrame:
    """A set named ``TF(-)`` holds repressed targets; ``TF`` and ``TF(+)`` hold activated ones."""
    source = sets["gene_set"].str.replace(r"\([+-]\)$", "", regex=True)
    weight = np.where(sets["gene_set"].str.endswith("(-)"), -1.0, 1.0)
    return pd.DataFrame({"source": source, "target": sets["gene"], "weight": weight})


def _from_matrix(
    matrix: pd.DataFrame, name: str, index: GeneIndex
) -> tuple[pd.DataFrame, pd.Index | None]:
    if not all(dtype.kind in "fiub" for dtype in matrix.dtypes):
        return _edges(matrix, name), None
    sources = matrix.columns
    if sources.str.fullmatch(r"\d+").all():  # The R package names TFs by Entrez id.
        sources = pd.Index(index.match(sources).symbols)
    values = matrix.to_numpy(float)
    row, column = np.nonzero(values)
    edges = {"source": sources[column], "target": matrix.index[row], "weight": values[row, column]}
    return _edges(pd.DataFrame(edges), name), matrix.index
