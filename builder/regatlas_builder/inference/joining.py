"""One joined collection: regulons from many compendia and from evidence, and their tissues."""

from collections import Counter
from functools import reduce

import numpy as np
import pandas as pd
from scipy import sparse

from regatlas.arguments import check_choice
from regatlas.atlas.tissue_names import usual_name
from regatlas.errors import InputError
from regatlas.genes.match import UNKNOWN
from regatlas_builder.contents import CollectionRows, Contents, keys_of_ids
from regatlas_builder.inference.methods.joined import EdgeEvidence, JoinedMethod
from regatlas_builder.inference.methods.tissue_tfs import chosen_tfs
from regatlas_builder.inference.regulators import Regulators
from regatlas_builder.inference.residents import tfs_of_cell_types
from regatlas_builder.inference.validation import Validator, offer
from regatlas_builder.recipe import JOINED_PARAMETERS, Collection
from regatlas_builder.sources.evidence import read_evidence
from regatlas_builder.sources.fetching import Fetcher
from regatlas_builder.sources.levels import Levels, read_levels
from regatlas_builder.sources.samples import read_samples
from regatlas_builder.sources.tissue_means import read_tissue_means

REGULON_SIZE = 200  # Smaller ones lose too many targets to dropout and to gene selection.
MIN_PROFILES = 10  # With fewer, any two genes may correlate by chance.
_EDGE = ["tf_id", "target_id"]


class JoinedInference:
    """Making one reads and checks the small inputs; ``run`` does the long work."""

    def __init__(self, settings: Collection, contents: Contents, fetch: Fetcher, threads: int):
        self.settings, self.contents, self.fetch, self.threads = settings, contents, fetch, threads
        index, self.species = contents.gene_index, settings.species
        self.regulators = Regulators(settings.tfs, contents, fetch)
        self.of_cell_types = tfs_of_cell_types(contents, settings.residents, self.species)
        self.sheet, self.validation = None, None
        if settings.samples:
            self.sheet = read_samples((file.path for file in fetch(settings.samples)), settings)
        if settings.validation:
            self.validation = read_tissue_means(settings.validation, fetch, index, threads)
        self.evidence = {
            name: read_evidence(name, fetch, index, self.species) for name in settings.evidence
        }

    def run(self) -> CollectionRows:
        parameters = self.settings.parameters
        compendia = [
            read_levels(name, self.sheet, self.species, self.fetch, self.contents, self.threads)
            for name in self.settings.compendia
        ]
        genes = reduce(pd.Index.union, (each.values.columns for each in compendia)).sort_values()
        keys = keys_of_ids(genes.to_numpy())
        tfs = np.flatnonzero(keys.isin(self.regulators.keys(self.species)))
        n_profiles = sum(len(each.values) for each in compendia if len(each.values) > 2)
        if not len(tfs) or n_profiles < MIN_PROFILES:
            raise InputError(
                f"Inference needs TFs and {MIN_PROFILES} profiles, in compendia of three or more, "
                f"but there are {len(tfs):,} TFs and {n_profiles:,} such profiles."
            )
        symbols = pd.Index(self.contents.gene_index.names(genes.to_numpy()))
        may_be_target = np.ones(len(genes), bool)
        if parameters.exclude_targets is not None:
            may_be_target = ~symbols.str.fullmatch(parameters.exclude_targets)
        size = parameters.regulon_size or REGULON_SIZE
        values = [each.values.reindex(columns=genes).to_numpy() for each in compendia]
        method = JoinedMethod(tfs, self._edge_evidence(genes[tfs], genes), may_be_target, size)
        found = method.regulons(values)
        edges = self._edges(found.edges, genes)
        if parameters.stability:
            edges["stability"] = method.stability(found.edges, values)
        grades = found.regulons.assign(tf=keys[found.regulons["tf"]])
        universe = keys[may_be_target]
        tissues, tissue_tfs = self._tissues(compendia, edges, universe)
        about = parameters.model_dump(include=JOINED_PARAMETERS) | {"regulon_size": size}
        about |= self.settings.model_dump(include={"compendia", "evidence", "residents"})
        grades = grades[grades["tf"].isin(edges["tf"])]
        return CollectionRows(
            self.species, "joined", about, universe, edges, tissues, tissue_tfs, grades
        )

    def _edge_evidence(self, tfs: pd.Index, genes: pd.Index) -> EdgeEvidence:
        shape = len(tfs), len(genes)
        summed = {kind: sparse.csr_matrix(shape, dtype=int) for kind in ("literature", "binding")}
        for name, edges in self.evidence.items():
            kind = self.fetch.recipe.sources[name].kind
            rows, columns = tfs.get_indexer(edges["tf_id"]), genes.get_indexer(edges["target_id"])
            values = edges["papers"].to_numpy() if kind == "literature" else np.ones_like(rows)
            used = (rows != UNKNOWN) & (columns != UNKNOWN) & (values != 0)
            summed[kind] += sparse.csr_matrix((values[used], (rows[used], columns[used])), shape)
        return EdgeEvidence(papers=summed["literature"], motifs=summed["binding"])

    def _edges(self, found: pd.DataFrame, genes: pd.Index) -> pd.DataFrame:
        """The method's edges under gene keys, with the names of the sources that list each."""
        pairs = pd.MultiIndex.from_arrays([genes[found["tf"]], genes[found["target"]]])
        support = pd.Series("", found.index, dtype=object)
        for name, listed in self.evidence.items():
            support[pairs.isin(pd.MultiIndex.from_frame(listed[_EDGE]))] += f"; {name}"
        keys = keys_of_ids(genes.to_numpy())
        return found[["weight", "correlation", "compendia"]].assign(
            tf=keys[found["tf"]],
            target=keys[found["target"]],
            support=support.str.removeprefix("; ").astype("string").replace("", pd.NA),
        )

    def _tissues(
        self, compendia: list[Levels], edges: pd.DataFrame, universe: pd.Index
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Every tissue with its validation, and the TFs of those that are offered."""
        tf_ids = np.sort(edges["tf"].unique().astype(int))
        sizes = Counter(tissue for each in compendia for tissue in each.tissues)
        names = sorted({*sizes, *map(usual_name, self.settings.residents)})
        of_types = self.of_cell_types
        if len(of_types):
            of_types = of_types[of_types["tissue"].isin(names) & of_types["tf"].isin(tf_ids)]
        for name in self.settings.confounders or []:
            check_choice("confounding tissue", usual_name(name), sorted(sizes))
        stated = self.settings.confounders
        confounders = [usual_name(name) for name in (["blood"] if stated is None else stated)]
        wholes = [each.of_tissues(tf_ids) for each in compendia]
        chosen = chosen_tfs(wholes, of_types, confounders)
        chosen["tf"] = keys_of_ids(chosen["tf"].to_numpy(int))
        chosen["log2_fold_change"] = (chosen.pop("margin") / np.log(2)).astype(float).round(2)

        validator = Validator(edges, universe, self.validation, self.species)
        rows = []
        for tissue in names:
            tfs = pd.Index(chosen.loc[chosen["tissue"] == tissue, "tf"])
            row = {"tissue": tissue, "samples": sizes.get(tissue), **validator(tissue, tfs)}
            rows.append(offer(row, len(tfs), self.settings))
        offered = [row["tissue"] for row in rows if row["offered"]]
        return pd.DataFrame(rows), chosen[chosen["tissue"].isin(offered)]
