"""Subsampling validation of the signatures."""

from itertools import permutations

import numpy as np
import pandas as pd
from anndata import AnnData

from regatlas.arguments import check_counts
from regatlas.arguments.documentation import documented
from regatlas.atlas.opening import Database
from regatlas.errors import InputError, examples
from regatlas.matrix.filtered import filtered
from regatlas.matrix.groups import comparable_groups
from regatlas.matrix.methods.sampling import draw_per_unit
from regatlas.notes import note, progress
from regatlas.results.signature_genes import SIGNATURES, VALIDATE_SIGNATURES
from regatlas.signature_genes.methods.validation import hold_out, recalls
from regatlas.signature_genes.signatures import SignatureOptions, derive

LEAST_CELLS = 3  # One to hold out, and two to test genes on.
MOST_CELLS = 500  # A support vector machine's time grows with the square of its cells.


@documented("ra.validate_signatures(cells, repeats=5)")
def validate_signatures(
    cells: AnnData,
    *,
    repeats: int = 3,
    seed: int = 0,
    db: Database = None,
    threads: int | None = None,
) -> pd.DataFrame:
    """How well do the last ``ra.signatures`` tell each cluster from each other cluster?

    Each repeat holds out a fifth of every cluster and derives the signatures again, p-values
    included, from the other cells alone. A support vector machine, trained on up to 500 of those
    cells per cluster, then classifies up to 500 held-out ones, which stand for all.

    Returns one row per ``cluster`` and ``other``: the mean ``accuracy`` with its standard error,
    and the ``balanced_accuracy``, which is 0.5 by chance whatever the clusters' sizes. They are NaN
    where no repeat gave a signature.

    Parameters
    ----------
    repeats
        How often cells are held out.
    """
    earlier = SIGNATURES.read(cells)
    check_counts(repeats=(repeats, 1), seed=(seed, 0))
    used = earlier.parameters
    options = SignatureOptions(used["method"], used["max_p"], used["fdr"], used.get("n_genes"))
    data = filtered(cells, continues=SIGNATURES, db=db, threads=threads)
    groups = comparable_groups(data, used["clusters"])
    names, codes = groups.names, groups.codes
    large = np.bincount(codes[codes >= 0]) >= LEAST_CELLS
    if large.sum() < 2:
        raise InputError(f"Validation needs two clusters of {LEAST_CELLS} cells or more.")
    if not large.all():
        note(f"Too small to hold cells out of: {examples(np.array(names)[~large])}.")

    random, rows = np.random.default_rng(seed), []
    for repeat in progress(range(1, repeats + 1), "Validating signatures"):
        held = hold_out(codes, random) & large[codes]
        found = derive(data, np.where(held, -1, codes), names, earlier["markers"], options)
        members = np.flatnonzero(large).tolist()
        n_held = np.bincount(codes[held], minlength=len(names))
        training = draw_per_unit(np.where(held, -1, codes), MOST_CELLS, random)
        testing = draw_per_unit(np.where(held, codes, -1), MOST_CELLS, random)
        any_signature = np.unique(np.concatenate([found[cluster].genes for cluster in members]))
        learn, test = (
            {c: data.values(any_signature, side[codes[side] == c]) for c in members}
            for side in (training, testing)
        )
        for cluster, other in permutations(members, 2):
            genes = np.searchsorted(any_signature, found[cluster].genes)
            sides = (side[c][:, genes] for side in (learn, test) for c in (cluster, other))
            recall = recalls(*sides)
            accuracy = np.average(recall, weights=[n_held[cluster], n_held[other]])
            rows.append((names[cluster], names[other], repeat, len(genes), accuracy, recall.mean()))
    splits = pd.DataFrame(
        rows, columns=["cluster", "other", "repeat", "genes", "accuracy", "balanced_accuracy"]
    )
    table = splits.groupby(["cluster", "other"], sort=False, as_index=False).agg(
        accuracy=("accuracy", "mean"),
        accuracy_se=("accuracy", "sem"),
        balanced_accuracy=("balanced_accuracy", "mean"),
        repeats=("accuracy", "count"),
    )
    parameters = {"clusters": groups.column, "repeats": repeats, "seed": seed, **data.summary()}
    VALIDATE_SIGNATURES.write(cells, parameters, {"pairs": table, "splits": splits})
    return table
