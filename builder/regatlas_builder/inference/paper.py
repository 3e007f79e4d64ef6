"""One collection by the paper's procedure: from samples to its edges, tissues and validation."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from regatlas.atlas.tissue_names import find_tissue
from regatlas.errors import InputError, unknown
from regatlas.genes import GeneIndex, Species
from regatlas.io.writing import whole_file
from regatlas.notes import note
from regatlas_builder.contents import CollectionRows, Contents, symbols_of_keys
from regatlas_builder.inference.methods.parameters import Parameters
from regatlas_builder.inference.methods.regulons import infer_regulons
from regatlas_builder.inference.methods.selection import contradicted, raised_in_tissue
from regatlas_builder.inference.methods.sums import Sums
from regatlas_builder.inference.regulators import Regulators
from regatlas_builder.inference.summing import compendium_sums
from regatlas_builder.inference.validation import Validator, offer
from regatlas_builder.recipe import Collection
from regatlas_builder.sources.cache import Cache, digest
from regatlas_builder.sources.compendium import Compendium, read_compendium
from regatlas_builder.sources.fetching import Fetcher
from regatlas_builder.sources.samples import read_samples
from regatlas_builder.sources.tissue_means import TissueMeans, read_tissue_means

_MIN_SAMPLES = 10  # With fewer, any two genes may correlate by chance.


class PaperInference:
    """Making one reads and checks the small inputs; ``run`` does the long work."""

    def __init__(self, settings: Collection, contents: Contents, fetch: Fetcher, threads: int):
        self.settings, self.contents, self.fetch, self.threads = settings, contents, fetch, threads
        self.second_opinion, self.validation = (
            read_tissue_means(name, fetch, contents.gene_index, threads) if name else None
            for name in (settings.second_opinion, settings.validation)
        )
        files = fetch.recipe.sources[str(settings.expression)].files
        tissues = {file.tissue for file in files if file.tissue}
        self.sheet = None
        if settings.samples:
            self.sheet = read_samples((file.path for file in fetch(settings.samples)), settings)
            tissues |= set(self.sheet["tissue"])
        _confounders(settings, tissues, self.second_opinion)
        self.regulators = Regulators(settings.tfs, contents, fetch)

    def run(self) -> CollectionRows:
        settings, cache, index = self.settings, self.fetch.cache, self.contents.gene_index
        source = str(settings.expression)
        compendium = read_compendium(source, self.sheet, self.fetch, index, self.threads)
        species, parameters = compendium.species, settings.parameters
        sums = compendium_sums(
            compendium, self.regulators.keys(species), parameters.min_sd, cache, self.threads
        )
        if parameters.exclude_targets is not None:
            sums = _without_targets(sums, parameters.exclude_targets, index)
        _check_enough(sums)
        edges = _edges(compendium, sums, parameters, cache, self.threads)
        selection = TissueSelection(settings, species, self.second_opinion, self.validation)
        tissues, tissue_tfs = selection.of(sums, edges)
        used = settings.model_dump(include={"confounders", "by_site", "keep_cultured"})
        universe = sums.varied.difference(sums.tfs)
        about = parameters.model_dump() | used
        return CollectionRows(species, "inferred", about, universe, edges, tissues, tissue_tfs)


@dataclass(frozen=True)
class TissueSelection:
    settings: Collection
    species: Species = "human"
    second_opinion: TissueMeans | None = None
    validation: TissueMeans | None = None

    def of(self, sums: Sums, edges: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Every tissue with its validation, and the TFs of those that are offered."""
        parameters, genes = self.settings.parameters, sums.varied
        moments = sums.moments.of_genes(sums.genes.get_indexer(genes))
        names, second = list(moments.names), self.second_opinion
        confounders, confounding_sites = _confounders(self.settings, names, second)
        if not confounders and not confounding_sites and self.settings.confounders is None:
            note("There is no blood to compare with, so tissues may take in immune cells' TFs.")
        has_regulon = genes.isin(edges["tf"].unique())
        validator = Validator(edges, genes.difference(sums.tfs), self.validation, self.species)
        means = second.of(self.species).reindex(genes) if second else pd.DataFrame()

        rows, selected = [], []
        for number, tissue in enumerate(names):
            raised, test = raised_in_tissue(moments, number, confounders, parameters)
            chosen = raised & has_regulon
            if second is not None:
                sites = means.columns.isin(second.sites_of(tissue))
                confounding = means.columns.isin(confounding_sites)
                chosen &= ~contradicted(means.to_numpy(), sites, confounding, parameters)
            row: dict[str, Any] = {"tissue": tissue, "samples": moments.sizes[number]}
            row |= validator(tissue, genes[chosen])
            row = offer(row, int(chosen.sum()), self.settings, parameters.min_samples)
            rows.append(row)
            statistics = pd.DataFrame(test._asdict()).assign(tf=genes)
            selected.append(statistics[chosen & row["offered"]].assign(tissue=tissue))
        return pd.DataFrame(rows), pd.concat(selected)


def _without_targets(sums: Sums, pattern: str, index: GeneIndex) -> Sums:
    """Genes whose whole symbol matches leave the universe too."""
    excluded = symbols_of_keys(sums.varied, index).str.fullmatch(pattern)
    excluded &= ~sums.varied.isin(sums.tfs)
    note(f"{excluded.sum():,} genes are excluded as targets.")
    return sums._replace(varied=sums.varied[~excluded], products=sums.products[~excluded])


def _check_enough(sums: Sums) -> None:
    sizes, n_targets = sums.moments.sizes, len(sums.varied) - len(sums.tfs)
    if not len(sums.tfs) or not n_targets or len(sizes) < 2 or sizes.sum() < _MIN_SAMPLES:
        raise InputError(
            f"Inference needs TFs, targets, two tissues and {_MIN_SAMPLES} samples, but there are "
            f"{len(sums.tfs):,} TFs and {n_targets:,} other genes that vary, in "
            f"{sizes.sum():,} samples of {len(sizes):,} tissues."
        )


def _edges(
    compendium: Compendium, sums: Sums, parameters: Parameters, cache: Cache, threads: int
) -> pd.DataFrame:
    names = list(compendium.parts)
    key = digest(names, sums.tfs.tolist(), parameters.of_network())
    path = cache.section("edges") / f"{key}.parquet"
    if path.is_file():
        note("The edges are cached.")
        return pd.read_parquet(path)
    edges = infer_regulons(compendium.samples(names), sums, parameters, threads)
    if edges.empty:
        raise InputError(
            f"No TF has {parameters.min_targets} targets among the {len(sums.varied):,} genes "
            "that vary. Add samples or, for a small table, raise --max-density or lower "
            "--min-targets."
        )
    with whole_file(path) as partial:
        edges.to_parquet(partial)
    return edges


def _confounders(
    settings: Collection, tissues: Iterable[str], second_opinion: TissueMeans | None
) -> tuple[list[int], list[str]]:
    """The confounding tissues among the samples, and among the second compendium's sites."""
    own, sites, tissues = [], [], list(tissues)
    for name in ["blood"] if settings.confounders is None else settings.confounders:
        tissue = find_tissue(name, tissues)
        elsewhere = second_opinion.sites_of(name) if second_opinion else []
        own += [] if tissue is None else [tissues.index(tissue)]
        sites += elsewhere
        if tissue is None and not elsewhere and settings.confounders is not None:
            raise unknown("confounding tissue", name, sorted(tissues))
    return own, sites
