"""Tests a tissue's regulons on an independent bulk atlas."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from regatlas.errors import InputError
from regatlas.genes import Species
from regatlas.notes import note
from regatlas_builder.recipe import Collection
from regatlas_builder.sources.tissue_means import TissueMeans

MIN_COVERAGE = 5  # The fewest targets with which a regulon is scored, as in the client.


class Validator:
    """A tissue passes if its TFs' mean activity is highest in one of its own sites."""

    def __init__(
        self, edges: pd.DataFrame, universe: pd.Index, atlas: TissueMeans | None, species: Species
    ) -> None:
        self._atlas = atlas
        if atlas is not None:
            means = atlas.of(species)
            means = means[means.index.isin(universe)] if len(universe) else means
            self._activities = _site_activities(edges, means)

    def __call__(self, tissue: str, tfs: pd.Index) -> dict[str, object]:
        """Columns of the tissue's row; none if it cannot be tested."""
        if self._atlas is None:
            return {}
        sites, scored = self._atlas.sites_of(tissue), self._activities.columns.intersection(tfs)
        mean = self._activities[scored].mean(axis=1).dropna()
        if not sites or mean.empty:
            return {}
        rank = int((mean.drop(sites) >= mean[sites].max()).sum()) + 1
        return {
            "validated": rank == 1,
            "validation_rank": rank,
            "validation_tissues": len(mean),
            "validation_best": mean.idxmax(),
        }


def offer(
    row: dict[str, Any], n_tfs: int, settings: Collection, min_samples: int = 0
) -> dict[str, Any]:
    """A tissue's row, with whether it is ``offered`` and a ``note`` on what it lacks."""
    lack, offered = None, False
    if min_samples and row["samples"] < min_samples:
        lack = f"it has {row['samples']} samples, and {min_samples} are needed"
    elif not n_tfs:
        lack = "no TF with a regulon is raised in it"
    else:
        offered = settings.offer == "all" or bool(row.get("validated"))
        if "validated" in row and not row["validated"]:
            lack = (
                f"it failed validation, ranking {row['validation_rank']} of "
                f"{row['validation_tissues']}, behind {row['validation_best']}"
            )
        elif "validated" not in row and settings.validation:
            lack = "the validation data has no such tissue"
    if not offered:
        note(f"{row['tissue']} is not offered: {lack}.")
    return row | {"offered": offered, "note": lack}


def _site_activities(edges: pd.DataFrame, means: pd.DataFrame) -> pd.DataFrame:
    """Sites × TFs: every regulon scored by the client's scorer, on genes × sites log values."""
    from regatlas.activity.methods.scores import scorer
    from regatlas.matrix.methods import blocks
    from regatlas.matrix.methods.scale import Scale

    edges = edges[edges["target"].isin(means.index)]
    edges = edges[edges.groupby("tf")["tf"].transform("size") >= MIN_COVERAGE]
    if edges.empty:
        raise InputError(
            f"No regulon has {MIN_COVERAGE} targets in the validation data. Check its gene names."
        )
    rows, tfs = pd.factorize(edges["tf"])
    entries = edges["weight"], (rows, means.index.get_indexer(edges["target"]))
    weights = sparse.csr_matrix(entries, shape=(len(tfs), len(means)))
    mean, sd = means.mean(axis=1).to_numpy(), means.std(axis=1).to_numpy()
    ready = scorer(weights, mean, sd, np.arange(len(means)), Scale("log", "as read"))
    scores = ready.score(*blocks.survey(blocks.from_matrix(means.to_numpy().T)))
    return pd.DataFrame(scores, means.columns, tfs)
