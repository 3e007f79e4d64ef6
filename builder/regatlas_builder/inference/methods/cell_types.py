"""From labelled profiles to each cell type's levels, markers and TFs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from regatlas.atlas.hierarchy import MAJOR, Hierarchy
from regatlas.cell_types.methods.similarity import averaging, log_relative, typical_values
from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray

# A gene that fewer of the profiles list is left out, since most of its values would be guessed.
LEAST_MEASURED = 0.4
# In filling a gap, a profile counts e times less for each such fall in its correlation.
NEIGHBOURHOOD = 1 / 15
# Fewer genes lose the small differences between relatives, and more add only noise.
NAMING_GENES = 3000
# A type's level, for choosing its genes, is one that three in four of its studies reach.
RELIABLE_QUANTILE = 0.25
# The share of the other major types that a gene has to exceed. A lineage's TFs serve several
# of them, so TFs are held to less than markers.
MARKER_QUANTILE, TF_QUANTILE = 0.95, 0.85
LEAST_SPECIFICITY = np.log(1.5)  # Studies of one type differ by about this much.
# A gene that another type has at this many times the level may be its free RNA, and is no marker.
AMBIENT_FOLD = 4
MOST_MARKERS, MOST_TFS = 30, 20


def fill_gaps(linear: FloatArray) -> FloatArray:
    """Give each profile, for a gene that its file lacks (NaN), the value of its neighbours.

    Files lack genes that were unexpressed, but also those that were renamed or have no ortholog.
    """
    log, listed = log_relative(linear), ~np.isnan(linear)
    centred = np.nan_to_num(log - np.nanmean(log, axis=0))
    centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-6)
    nearness = np.exp((centred @ centred.T - 1) / NEIGHBOURHOOD)
    guessed = (nearness @ np.nan_to_num(log)) / (nearness @ listed.astype(np.float32))
    return np.where(listed, linear, np.expm1(guessed) * typical_values(linear))


def naming_genes(
    linear: FloatArray, types: IntArray, studies: IntArray, allowed: BoolArray
) -> BoolArray:
    """The allowed genes that some type raises most above the median type."""
    means = averaging(types, studies) @ log_relative(linear)
    raised = means.max(axis=0) - np.median(means, axis=0)
    order = np.argsort(-raised, kind="stable")
    return np.isin(np.arange(len(raised)), order[allowed[order]][:NAMING_GENES])


@dataclass(frozen=True)
class TypeLevels:
    """Types x genes, for each type that has a profile of its own or of a subtype."""

    tree: Hierarchy
    mean: pd.DataFrame
    reliable: pd.DataFrame
    lowest: pd.DataFrame

    @classmethod
    def of(cls, levels: pd.DataFrame, about: pd.DataFrame, tree: Hierarchy) -> "TypeLevels":
        """``about`` gives each profile's ``cell_type`` and ``study``. Studies count alike."""
        members = tree.includes[:, tree.names.get_indexer(about["cell_type"])]
        studies, values = pd.factorize(about["study"])[0], levels.to_numpy()
        shown, summaries = members.any(axis=1), []
        for own in members[shown]:
            means = np.stack(
                [values[own & (studies == study)].mean(axis=0) for study in np.unique(studies[own])]
            )
            reliable = np.quantile(means, RELIABLE_QUANTILE, axis=0)
            summaries.append((means.mean(axis=0), reliable, means.min(axis=0)))
        parts = np.array(summaries, float).transpose(1, 0, 2)
        return cls(tree, *(pd.DataFrame(part, tree.names[shown], levels.columns) for part in parts))

    def markers(self, genes: BoolArray) -> pd.DataFrame:
        """Genes that exceed both the unrelated types and the type's nearest relatives."""
        return self._ranked(genes, MARKER_QUANTILE, MOST_MARKERS, exclusive=True)

    def tfs(self, genes: BoolArray) -> pd.DataFrame:
        """As ``markers``, but a type may share a TF with its relatives, or with any other type."""
        return self._ranked(genes, TF_QUANTILE, MOST_TFS, exclusive=False)

    def _ranked(
        self, genes: BoolArray, quantile: float, most: int, *, exclusive: bool
    ) -> pd.DataFrame:
        """Specificity is the mean of a gene's leads over unrelated types and over relatives."""
        mean, reliable, parts = self.mean.loc[:, genes], self.reliable.loc[:, genes], []
        majors = [name for name in mean.index if self.tree.level(name) == MAJOR]
        for name in mean.index:
            unrelated = mean.loc[[each for each in majors if not self._overlap(name, each)]]
            if unrelated.empty:
                continue
            lead = reliable.loc[name] - np.quantile(unrelated, quantile, axis=0)
            relatives = mean.loc[self._relatives(name)]
            over_relatives = reliable.loc[name] - relatives.mean() if len(relatives) else lead
            # A relative that has still more of a TF does not make it any less the type's.
            specificity = (lead + over_relatives.clip(lower=0)) / 2
            passing = (specificity >= LEAST_SPECIFICITY) & (lead > 0)
            if exclusive:
                passing &= over_relatives > 0
                passing &= mean.loc[name] > unrelated.max() - np.log(AMBIENT_FOLD)
            best = specificity[passing].nlargest(most)
            columns = {
                "cell_type": name,
                "gene_id": best.index,
                "rank": np.arange(len(best)) + 1,
                "level": mean.loc[name, best.index].to_numpy().round(2),
                "specificity": best.to_numpy().round(2),
            }
            parts.append(pd.DataFrame(columns))
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()

    def _overlap(self, first: str, second: str) -> bool:
        return first in self.tree.ancestry(second) or second in self.tree.ancestry(first)

    def _relatives(self, name: str) -> list[str]:
        """The other types directly below its parent."""
        parent = self.tree.parent(name)
        siblings = self.tree.children(parent) if parent else []
        return [each for each in siblings if each != name and each in self.mean.index]
