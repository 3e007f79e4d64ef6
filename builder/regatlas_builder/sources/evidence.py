"""Evidence for edges: what the literature reports, and where TFs bind."""

from pathlib import Path

import numpy as np
import pandas as pd

from regatlas.errors import InputError, examples
from regatlas.genes import GeneIndex, Species
from regatlas.genes.match import UNKNOWN
from regatlas.io.gmt import is_gmt, read_gmt
from regatlas.io.tables import read_table, to_numbers
from regatlas.notes import note
from regatlas_builder.sources.fetching import Fetcher

_HEADINGS = {"tf": "source", "regulator": "source", "gene": "target"}
_HEADINGS |= {"mor": "weight", "sign": "weight", "references": "pmid"}


def read_evidence(name: str, fetch: Fetcher, index: GeneIndex, species: Species) -> pd.DataFrame:
    """A source's edges, each once: ``tf_id``, ``target_id`` and ``papers``.

    ``papers`` is 1 if the source lists none, and negative for repression. Where several rows
    give an edge they add up, so reports that contradict each other cancel.
    """
    parts = []
    for file in fetch(name):
        rows = _rows(file.path)
        codes, names = pd.factorize(pd.concat([rows["source"], rows["target"]]))
        genes = index.match(names, file.species)
        genes.require_supported_species()
        tf_ids, target_ids = np.split(index.in_species(genes.gene_ids, species)[codes], 2)
        known = (tf_ids != UNKNOWN) & (target_ids != UNKNOWN)
        if not known.any():
            raise InputError(
                f"No edge of {file.path.name} joins two known genes (its TFs: "
                f"{examples(rows['source'].unique(), 3)}). Use symbols, Ensembl ids or Entrez ids."
            )
        if not known.all():
            note(f"{file.path.name}: {(~known).sum():,} rows name no known {species} gene.")
        parts.append(rows.assign(tf_id=tf_ids, target_id=target_ids)[known])
    edges = pd.concat(parts).groupby(["tf_id", "target_id"], as_index=False)["papers"].sum()
    note(f"{name}: {len(edges):,} edges of {edges['tf_id'].nunique():,} TFs.")
    return edges


def _rows(path: Path) -> pd.DataFrame:
    if is_gmt(path):
        sets = read_gmt(path)
        # A set's name begins with its TF, as in HNF4A_HepG2; TF(-) holds repressed targets.
        tfs = sets["gene_set"].str.split(r"[_\s(]", regex=True).str[0]
        signs = np.where(sets["gene_set"].str.endswith("(-)"), -1, 1)
        return pd.DataFrame({"source": tfs, "target": sets["gene"], "papers": signs})
    table = read_table(path).rename(columns=str.casefold)
    for heading, usual in _HEADINGS.items():
        if usual not in table:
            table = table.rename(columns={heading: usual})
    if "source" not in table or "target" not in table:
        raise InputError(
            f"{path.name} needs the columns source and target, but has {examples(table.columns)}."
        )
    signs = np.sign(to_numbers(table, "weight")) if "weight" in table else np.ones(len(table))
    if np.isnan(signs).any():
        line = table.index[np.isnan(signs)][0]
        raise InputError(f"Line {line} of {path.name} has no weight. Give 1 or -1, or remove it.")
    papers = table["pmid"].str.count(r"\d[\d.]*").clip(lower=1) if "pmid" in table else 1
    return table[["source", "target"]].assign(papers=signs.astype(int) * papers)
