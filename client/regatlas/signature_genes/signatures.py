"""Each cluster's signature genes."""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from anndata import AnnData

from regatlas.arguments import check_choice, check_counts, check_cutoffs
from regatlas.arguments.documentation import documented
from regatlas.atlas import open_atlas
from regatlas.atlas.opening import Database
from regatlas.errors import InputError, examples
from regatlas.genes import Species
from regatlas.matrix.filtered import FilteredMatrix, filtered, ribosomal_mask
from regatlas.matrix.groups import comparable_groups
from regatlas.matrix.methods.scale import ScaleOption
from regatlas.notes import note, warn
from regatlas.numeric.arrays import BoolArray, IntArray
from regatlas.results.signature_genes import SIGNATURES
from regatlas.signature_genes.gene_lists import Markers
from regatlas.signature_genes.markers import CellTypes, known_markers
from regatlas.signature_genes.methods.metrics import METRICS, GeneEvidence, gather_evidence
from regatlas.signature_genes.methods.ranking import Ranking, rank_genes, reference_marker_free
from regatlas.stats import METHODS, Method


@dataclass(frozen=True)
class SignatureOptions:
    """The options that decide a signature, given the cells and the markers."""

    method: Method
    max_p: float
    fdr: bool
    n_genes: int | None = None


@dataclass(frozen=True)
class Signature:
    ranking: Ranking
    evidence: GeneEvidence
    among: IntArray
    """The kept genes that the ranking and the evidence number."""
    known: IntArray
    """The kept genes that are known markers."""

    @property
    def genes(self) -> IntArray:
        return self.among[self.ranking.genes]


@documented('ra.signatures(cells, "cell_type", n_genes=10)')
def signatures(
    cells: AnnData,
    clusters: str | None = None,
    *,
    markers: Markers | None = None,
    cell_types: CellTypes | None = None,
    tissue: str | None = None,
    n_genes: int | None = 20,
    method: Method | None = None,
    max_p: float = 0.05,
    fdr: bool | None = None,
    paper: bool | None = None,
    layer: str | None = None,
    scale: ScaleOption = "auto",
    species: Species | None = None,
    db: Database = None,
    threads: int | None = None,
) -> pd.DataFrame:
    """Rank the genes that define each cluster.

    Where a cluster has known markers, a logistic model learns from them how to weigh four metrics
    (common, unique, test, similarity). Other clusters get a marker-free signature.

    Parameters
    ----------
    markers
        Your markers in place of the atlas's training sets: a dict from cluster or cell type to
        genes, or a table with ``cluster`` and ``gene``. ``{}`` makes every signature marker-free.
    cell_types
        The clusters' types: a dict, or a column of ``obs``. By default the clusters' own names,
        or else ``ra.annotate``'s.
    tissue
        Use only this tissue's training sets.
    n_genes
        The most genes per cluster; None for all that qualify.
    method
        The differential test. Default: ``wilcoxon``; for the paper, ``auto``.
    max_p, fdr
        Genes qualify below this p-value, adjusted if ``fdr`` (by default, except for the paper).

    Returns
    -------
    One row per ``cluster`` and ``gene``, with its ``rank``, ``score`` and current ``symbol``, what
    the model was ``trained_on`` (empty if marker-free), whether it is a ``known_marker``, and the
    evidence.
    """
    check_choice("method", method or "auto", METHODS)
    check_cutoffs(max_p=max_p)
    check_counts(n_genes=(n_genes, 1))
    data = filtered(
        cells, layer=layer, scale=scale, species=species, db=db, paper=paper, threads=threads
    )
    groups = comparable_groups(data, clusters)
    known = known_markers(data, groups, markers, cell_types, tissue)
    method = method or ("auto" if data.paper else "wilcoxon")
    options = SignatureOptions(method, max_p, not data.paper if fdr is None else fdr, n_genes)
    found = derive(data, groups.codes, groups.names, known, options)

    trained = [groups.names[c] for c, each in found.items() if each.ranking.model]
    trained_on = known.groupby("cluster")["trained_on"].last()[trained].to_dict()
    parts = [_rows(data, groups.names[c], c, each, trained_on) for c, each in found.items()]
    table = pd.concat(parts, ignore_index=True)
    parameters = {
        **asdict(options),
        "clusters": groups.column,
        "tissue": tissue,
        "layer": layer,
        "scale": scale,
        "species": species,
        "atlas": open_atlas(db).identity,
        **data.summary(),
    }
    tables = {"genes": table, "markers": known, **_models(data, groups.names, found)}
    SIGNATURES.write(cells, parameters, tables)
    free = [groups.names[c] for c in found if groups.names[c] not in trained_on]
    said = f"{len(trained_on)} of {len(found)} signatures were trained on known markers"
    if free:
        said += f"; marker-free, for lack of 2 markers that fit: {examples(free)}"
    note(f"{said}.")
    if empty := [groups.names[c] for c, each in found.items() if not len(each.genes)]:
        warn(f"No gene qualifies for the signature of: {examples(empty)}.")
    return table


def derive(
    data: FilteredMatrix,
    codes: IntArray,
    names: list[str],
    known: pd.DataFrame,
    options: SignatureOptions,
) -> dict[int, Signature]:
    """The signature of every cluster that can be tested, from the cells that have a code."""

    def evidence_of(genes: IntArray) -> GeneEvidence:
        tests = data.tests(codes, options.method, genes)
        stored = data.expression.linear_matrix, data.whole_codes(codes), data.columns[genes]
        return gather_evidence(*stored, tests, data.thresholds, data.paper)

    every_gene = np.arange(len(data.genes))
    genes = data.candidates if data.paper else every_gene[_may_define_a_type(data)]
    if not len(genes):
        raise InputError(
            "Every kept gene is ribosomal or a pseudogene, and signatures leave those out."
        )
    evidence, of_every_gene = evidence_of(genes), None
    positions, found = data.positions(known["gene"]), {}
    for cluster in np.flatnonzero(evidence.tests.tested).tolist():
        own = positions[known["cluster"] == names[cluster]]
        cutoff = options.max_p, options.fdr
        ranking = rank_genes(evidence, cluster, np.isin(genes, own), data.paper, *cutoff)
        if data.paper and ranking.model is None:
            of_every_gene = of_every_gene or evidence_of(every_gene)
            level = data.thresholds.detected
            ranking = reference_marker_free(of_every_gene, cluster, level, *cutoff)
            found[cluster] = Signature(ranking.top(options.n_genes), of_every_gene, every_gene, own)
        else:
            found[cluster] = Signature(ranking.top(options.n_genes), evidence, genes, own)
    return found


def _may_define_a_type(data: FilteredMatrix) -> BoolArray:
    """Ribosomal genes follow a cell's growth, and a pseudogene's reads are mostly its parent's."""
    gene_ids = data.expression.genes.gene_ids[data.columns]
    biotypes = open_atlas(data.db).gene_index.names(gene_ids, "biotype")
    return ~ribosomal_mask(data) & (biotypes != "pseudogene")


def _rows(
    data: FilteredMatrix, name: str, cluster: int, signature: Signature, trained_on: dict[str, str]
) -> pd.DataFrame:
    evidence, at = signature.evidence, (cluster, signature.ranking.genes)
    common, unique, test, similarity = evidence.metrics[at].T
    columns = {
        "cluster": name,
        "gene": data.genes[signature.genes],
        "rank": np.arange(1, len(signature.genes) + 1),
        "score": signature.ranking.scores,
        "symbol": data.symbols[signature.genes],
        "trained_on": trained_on.get(name, ""),
        "known_marker": np.isin(signature.genes, signature.known),
        "common": common > 0,
        "unique": unique > 0,
        "test": test,
        "similarity": similarity,
        "pvalue": evidence.tests.pvalue[at],
        "padj": evidence.tests.padj[at],
        "mean": evidence.mean[at],
        "fold": evidence.fold[at],
        "fraction": evidence.fraction[at],
        "fraction_rest": evidence.fraction_rest[at],
    }
    return pd.DataFrame(columns)


def _models(
    data: FilteredMatrix, names: list[str], found: dict[int, Signature]
) -> dict[str, pd.DataFrame]:
    models, training = [], []
    for cluster, signature in found.items():
        if model := signature.ranking.model:
            models.append((names[cluster], model.intercept, *model.weights))
            for label, genes in ((True, model.positives), (False, model.negatives)):
                training += [(names[cluster], g, label) for g in data.genes[signature.among[genes]]]
    return {
        "models": pd.DataFrame(models, columns=["cluster", "intercept", *METRICS]),
        "training": pd.DataFrame(training, columns=["cluster", "gene", "positive"]),
    }
