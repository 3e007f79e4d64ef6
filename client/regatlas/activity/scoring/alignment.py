"""Lays a network over the genes that the data has."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from regatlas.atlas import Network
from regatlas.errors import InputError, counted, examples
from regatlas.genes import GeneIndex, GeneMatch, Species
from regatlas.genes.match import UNKNOWN
from regatlas.numeric.arrays import BoolArray, IntArray


@dataclass(frozen=True)
class Alignment:
    universe: IntArray  # positions among the data's genes
    weights: sparse.csr_matrix  # scored TFs × universe
    coverage: pd.DataFrame  # every TF: tf, gene, targets, matched, coverage, scored
    description: str

    @property
    def tfs(self) -> pd.Index:
        return pd.Index(self.coverage.loc[self.coverage["scored"], "tf"].to_numpy())


def locate(wanted: GeneMatch, among: GeneMatch, index: GeneIndex) -> IntArray:
    """Where each wanted gene, or its ortholog, first stands in another list; -1 if nowhere.

    A name that either list could not resolve is matched letter for letter.
    """
    if wanted is among:
        return among.first
    gene_ids = index.in_species(wanted.gene_ids, among.species)
    if wanted.species != among.species and wanted.n_known:
        # A short list may have been taken for the wrong species.
        strays = wanted.gene_ids == UNKNOWN
        gene_ids[strays] = index.match(wanted.names[strays], among.species).gene_ids
    position = among.positions(gene_ids)
    missing = np.flatnonzero(position < 0)
    if len(missing):
        distinct = np.flatnonzero(~among.names.duplicated())
        found = among.names[distinct].get_indexer(wanted.names[missing])
        missing, found = missing[found >= 0], among.first[distinct[found[found >= 0]]]
        unresolved = (wanted.gene_ids[missing] == UNKNOWN) | (among.gene_ids[found] == UNKNOWN)
        position[missing[unresolved]] = found[unresolved]
    return position


def named_in(network: Network, species: Species, index: GeneIndex) -> Network:
    """With each TF under its symbol in that species, where it has one."""
    own = index.names(index.in_species(network.source_ids, species))
    return replace(network, sources=pd.Index(np.where(pd.isna(own), network.sources, own)))


def align(
    network: Network, genes: GeneMatch, usable: BoolArray, index: GeneIndex, min_coverage: int
) -> Alignment:
    """Weights over the ``usable`` genes that are in the network's universe, if it has one."""
    if min_coverage < 1:
        raise InputError(f"The minimum coverage must be 1 or more, not {min_coverage}.")
    if not network.genes.foreign and network.genes.n_known:
        genes.require_supported_species()
    position = locate(network.genes, genes, index)
    position = np.where(usable[position], position, -1)
    universe = (
        np.unique(position[position >= 0]) if network.has_universe else np.flatnonzero(usable)
    )
    column = np.full(len(usable) + 1, -1)
    column[universe] = np.arange(len(universe))
    edge_column = column[position[network.edge_target]]
    found = edge_column >= 0
    entries = network.edge_weight[found], (network.edge_source[found], edge_column[found])
    weights = sparse.csr_matrix(entries, shape=(len(network.sources), len(universe)))

    targets, matched = (
        np.bincount(network.edge_source, minlength=weights.shape[0]),
        np.diff(weights.indptr),
    )
    scored = (matched >= min_coverage) & (len(universe) >= 3)
    for row in np.flatnonzero(scored & (matched == len(universe))):
        scored[row] = np.ptp(weights[row].data) > 0  # One weight on every gene has no slope.
    if not scored.any():
        raise _nothing_to_score(network, genes, position, matched, min_coverage)
    coverage = pd.DataFrame(
        {
            "tf": network.sources,
            "gene": index.names(index.in_species(network.source_ids, genes.species)),
            "targets": targets,
            "matched": matched,
            "coverage": matched / np.maximum(targets, 1),
            "scored": scored,
        }
    ).fillna({"gene": ""})
    description = _describe(network, genes, len(universe), coverage, index, min_coverage)
    return Alignment(universe, weights[scored], coverage, description)


def _describe(
    network: Network,
    genes: GeneMatch,
    n_shared: int,
    coverage: pd.DataFrame,
    index: GeneIndex,
    min_coverage: int,
) -> str:
    scored = coverage["scored"].to_numpy()
    over = f"all {n_shared:,} genes of the data"
    if network.has_universe:
        over = f"{n_shared:,} of the network's {network.genes.is_first.sum():,} genes"
    lines = [
        f"Scoring {counted(scored.sum(), 'TF')} over {over}; the data has a median "
        f"{np.median(coverage['coverage'].to_numpy()[scored]):.0%} of a TF's targets."
    ]
    if network.genes.species != genes.species and network.genes.n_known and genes.n_known:
        known = network.genes.gene_ids[network.genes.gene_ids != UNKNOWN]
        lost = (index.in_species(known, genes.species) == UNKNOWN).sum()
        lines.append(
            f"The {network.genes.species} network was mapped to {genes.species} by one-to-one "
            f"orthologs; {lost:,} of its {len(known):,} genes have none."
        )
    if not scored.all():
        lines.append(
            f"{counted((~scored).sum(), 'TF')} with fewer than {min_coverage} targets in the "
            f"data, not scored: {examples(network.sources[~scored], 30)}."
        )
    return "\n".join(lines)


def _nothing_to_score(
    network: Network, genes: GeneMatch, position: IntArray, matched: IntArray, min_coverage: int
) -> InputError:
    targets = np.unique(network.edge_target)
    both = (
        f"the network's {len(targets):,} targets ({examples(network.genes.names[targets])}) "
        f"among the data's {len(genes.names):,} gene names ({examples(genes.names)})"
    )
    if not matched.any():
        return InputError(
            f"No gene is shared: found none of {both}. Gene symbols, Ensembl ids or Entrez ids are "
            "needed as the data's variables; transpose it if they name its cells."
        )
    if matched.max() >= min_coverage:
        return InputError(
            "A regulon can be scored only against genes outside it, and the data has too few. "
            "Give all measured genes, not only the targets."
        )
    return InputError(
        f"No TF has {min_coverage} targets in the data; the best has {matched.max()}. Found only "
        f"{(position[targets] >= 0).sum():,} of {both}. Use data with more genes, or lower "
        "--min-coverage (min_coverage= in Python)."
    )
