"""The atlas's profiles and defining genes, as far as a data set has those genes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from regatlas.activity.presence import GENOME_WIDE
from regatlas.atlas.hierarchy import Hierarchy
from regatlas.cell_types.known_types import KnownTypes
from regatlas.cell_types.methods.defining_genes import expressed, shares_shown
from regatlas.cell_types.methods.evidence import TypeEvidence
from regatlas.cell_types.methods.similarity import (
    TypeSpace,
    averaging,
    flattened,
    log_relative,
    typical_values,
    without_ambient,
)
from regatlas.genes import GeneMatch
from regatlas.numeric.arrays import FloatArray, IntArray

# Among fewer genes, a few of free RNA, such as haemoglobin, would decide. Markers then do better.
FEWEST_GENES = 100


@dataclass(frozen=True, eq=False)
class TypeProfiles:
    tree: Hierarchy
    types: pd.Index
    """Those that have profiles."""
    columns: IntArray
    """The positions in the data of the genes that the profiles have too."""
    means: FloatArray
    """Types x those genes, as ``log_relative`` gives them."""
    space: TypeSpace
    defining: pd.DataFrame
    """Each ``cell_type``'s defining genes by their ``column`` in the data; -1 if it lacks one."""
    state_columns: IntArray
    is_genome_wide: bool
    """If so, a gene that the data lacks was dropped as unexpressed. If not, it is unknown."""

    def leads(self, name: str) -> FloatArray | None:
        """How far a type or any subtype has each gene above the average type; None if none can."""
        within = self.types.isin(self.tree.within(name))
        return self.means[within].max(axis=0) - self.means.mean(axis=0) if within.any() else None

    def scores(self, linear: FloatArray) -> pd.DataFrame:
        """Rows x types, for linear values of the shared genes."""
        log = flattened(log_relative(linear), self.means.max(axis=0))
        return pd.DataFrame(self.space.similarities(log), columns=self.types)

    def evidence(self, linear: FloatArray, sizes: IntArray) -> TypeEvidence:
        """From the clusters' linear means of all the data's genes."""
        cleaned = without_ambient(linear, sizes)
        shared, columns = cleaned[:, self.columns], self.defining["column"].to_numpy()
        in_atlas = pd.Series(np.expm1(self.means.max(axis=0)), self.columns)
        highest = in_atlas.reindex(columns, fill_value=0).to_numpy()
        degrees = expressed(cleaned[:, columns] / typical_values(shared), highest)
        degrees[:, columns < 0] = 0 if self.is_genome_wide else np.nan
        owners = self.tree.names.get_indexer(self.defining["cell_type"])
        scores = self.scores(shared).reindex(columns=self.tree.names, fill_value=-np.inf)
        shares = shares_shown(degrees, owners, len(self.tree.names))
        return TypeEvidence(self.tree, scores.to_numpy(), shares)


def type_profiles_for(genes: GeneMatch, known: KnownTypes) -> TypeProfiles | None:
    """None if there are no profiles, or too few genes to compare by."""
    profiles, defining = known.profiles, known.defining
    positions = genes.positions(profiles.gene_ids)
    shared = positions >= 0
    if shared.sum() < FEWEST_GENES:
        return None
    types, names = pd.factorize(profiles.about["cell_type"])
    studies = pd.factorize(profiles.about["study"])[0]
    log = log_relative(np.expm1(profiles.levels[:, shared]))
    means = averaging(types, studies) @ log
    space = TypeSpace(flattened(log, means.max(axis=0)), types, studies)
    return TypeProfiles(
        tree=known.tree,
        types=names,
        columns=positions[shared],
        means=means,
        space=space,
        defining=defining.assign(column=genes.positions(defining["gene_id"].to_numpy())),
        state_columns=genes.positions(known.state_genes),
        is_genome_wide=genes.n_known >= GENOME_WIDE,
    )
