"""All that speaks for each TF in each cluster, and the ranking that follows."""

import numpy as np
import pandas as pd

from regatlas.activity.methods.presence import PooledReads
from regatlas.activity.presence import ABSENT, PRESENT, UNKNOWN, TfMrna, tf_levels_by_type
from regatlas.atlas import Atlas, Network, open_atlas
from regatlas.cell_types.identify import identify
from regatlas.cell_types.tissues import home_tissues
from regatlas.driving_force.graph import RankedNetwork
from regatlas.driving_force.methods import support
from regatlas.driving_force.methods.levels import ClusterLevels
from regatlas.driving_force.methods.ranking import descending_ranks
from regatlas.driving_force.methods.support import Support, shares
from regatlas.driving_force.regulons import regulon_activity
from regatlas.driving_force.search import NetworkSearch
from regatlas.errors import InputError
from regatlas.numeric.arrays import FloatArray, IntArray

# A TF of the named tissue gains this share of its score: enough to settle a close call.
TISSUE_BONUS = 0.05


class DriverEvidence:
    """Arrays are clusters x TFs: those that the data has, and the sources of the regulons."""

    def __init__(
        self, search: NetworkSearch, own_regulons: Network | None, tissue: str | None
    ) -> None:
        data, genes = search.data, search.data.expression.genes
        self._search, self._atlas = search, open_atlas(data.db)
        codes = data.whole_codes(search.groups.codes)
        usual = self._atlas.usual_levels.reindex(self._in_human(genes.gene_ids))
        usual = np.where(genes.is_first, usual, np.nan)  # in the body's median cell type
        sums = data.expression.linear_matrix.moments(codes, 0.0)
        levels = ClusterLevels.of(PooledReads.of(sums), sums.size[:, 0], usual)

        self._regulons = regulon_activity(search, own_regulons, np.log1p(levels.linear) - usual)
        self._tfs = self._regulons.tfs
        self._tf_ids = self._atlas.gene_index.match(self._tfs, genes.species).gene_ids
        own = self._atlas.gene_index.in_species(tissue_tfs(self._atlas, tissue), genes.species)
        self._of_tissue = np.isin(self._tf_ids, own[own >= 0])
        self._levels = levels.of_genes(data.whole_positions(self._tfs))
        self._mrna = TfMrna(data.expression, self._tfs, self._atlas)
        self._presence = self._mrna.verdicts(codes, soup=codes)
        # The atlas's cell type that each cluster is taken for, or "" if there is none.
        self.resembles = [""] * len(search.groups.names)
        if not (np.isnan(usual).all() or genes.foreign or data.paper):
            named = identify(data, search.groups.codes, self._atlas, tissue)
            closest = named["subtype"].where(named["subtype"] != "", named["cell_type"])
            self.resembles = [self._atlas.hierarchy.find(name) or "" for name in closest]

    def ranked(self, networks: dict[str, RankedNetwork]) -> pd.DataFrame:
        """Each cluster's listed TFs, best first, with their evidence."""
        search, regulons, names = self._search, self._regulons, self._search.groups.names
        ranks = {name: each.tfs["network_rank"] for name, each in networks.items()}
        network_rank = pd.DataFrame(ranks, self._tfs, names).to_numpy(float).T
        found = self._support(network_rank)
        score = np.minimum(found.score() * (1 + TISSUE_BONUS * self._of_tissue), 1)
        confidence = found.confidence(self._presence == PRESENT)
        confidence[[not search.has_markers(each) for each in range(len(names))]] = "low"
        raised = regulons.raised & (self._presence != ABSENT)
        activity = pd.DataFrame(np.where(raised, regulons.difference, np.nan))
        kept = search.data.positions(self._tfs)
        columns = {
            "cluster": np.array(names, object)[:, None],
            "tf": self._tfs.to_numpy(),
            "confidence": confidence,
            "score": score,
            "evidence": found.in_words(self.resembles),
            "activity_rank": activity.rank(axis=1, method="min", ascending=False).to_numpy(),
            "activity": regulons.difference,
            "body_activity": regulons.over_body,
            "grade": regulons.grades.to_numpy(),
            "presence": self._presence,
            "fraction": np.where(kept >= 0, search.tests.moments.fraction[:, kept], np.nan),
            "log2_fold_change": self._levels.over_others() / np.log(2),
            "expression_padj": np.where(kept >= 0, search.tests.padj[:, kept], np.nan),
        }
        listed, merit = ~np.isnan(network_rank), -network_rank
        if not search.data.paper:
            listed = (listed | raised | (score >= support.LISTED)) & (self._presence != ABSENT)
            listed[[search.is_indistinct(each) for each in range(len(names))]] = False
            merit = score
        rank = np.concatenate(
            [descending_ranks(row[own]) for row, own in zip(merit, listed, strict=True)]
        )
        table = pd.DataFrame(
            {name: np.broadcast_to(each, listed.shape)[listed] for name, each in columns.items()}
        )
        return table.assign(rank=rank).iloc[np.lexsort((rank, listed.nonzero()[0]))]

    def _support(self, network_rank: FloatArray) -> Support:
        regulons, levels, human = self._regulons, self._levels, self._in_human(self._tf_ids)
        expected = tf_levels_by_type(self._atlas).reindex(self.resembles, columns=human).to_numpy()
        in_cell_cycle = np.asarray(self._tfs.str.fullmatch(support.CELL_CYCLE, case=False))
        is_silent = (self._presence == UNKNOWN) & self._mrna.is_leak(expected)
        worth = regulons.grades.map(support.GRADE_WORTH).astype(float).fillna(1).to_numpy()
        worth = worth * np.where(is_silent, support.SILENT_WORTH, 1)
        over_body = levels.believed(expected) - self._atlas.usual_levels.reindex(human).to_numpy()

        def share(evidence: FloatArray, least_full: float) -> FloatArray:
            return shares(evidence * (self._presence != ABSENT), least_full, in_cell_cycle)

        return Support(
            share(regulons.difference * worth, support.FULL_ACTIVITY),
            share(regulons.over_body * worth, support.FULL_BODY_ACTIVITY),
            share(levels.over_others(), support.FULL_LOG_FOLD),
            share(levels.over_highest_other(), support.FULL_LOG_FOLD),
            share(over_body, support.FULL_LOG_FOLD),
            np.nan_to_num(network_rank**-0.5),
            regulons.has_regulon,
            in_cell_cycle,
        )

    def _in_human(self, gene_ids: IntArray) -> IntArray:
        return self._atlas.gene_index.in_species(gene_ids, "human")


def tissue_tfs(atlas: Atlas, tissue: str | None) -> IntArray:
    """The gene ids of a tissue's TFs. A real tissue may have none; a misspelt one is refused."""
    try:
        if tissue is not None and atlas.find_tissue(tissue) != "all":
            return atlas.gene_index.match(atlas.tissue_tfs(tissue)["tf"], atlas.species).gene_ids
    except InputError as refusal:
        try:
            home_tissues(atlas, tissue, atlas.species)
        except InputError:
            raise refusal from None
    return np.empty(0, np.int64)
