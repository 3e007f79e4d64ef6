"""TF activity in every cell."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

import regatlas
from regatlas.activity.scoring.alignment import named_in
from regatlas.activity.scoring.data_sets import ScoredCells
from regatlas.activity.scoring.joint_data import joint_data
from regatlas.activity.scoring.options import MIN_COVERAGE, ScoreOptions, Standardise
from regatlas.activity.scoring.reference import Reference
from regatlas.activity.scoring.scores import Scores, scoring
from regatlas.arguments.documentation import documented
from regatlas.atlas import Network, open_atlas
from regatlas.atlas.opening import Database
from regatlas.errors import InputError
from regatlas.genes import Species
from regatlas.io.files import FilePath
from regatlas.io.network_import import NetworkInput, user_network
from regatlas.io.writing import (
    check_destination,
    output_format,
    protect_inputs,
    whole_file,
    write_pieces,
)
from regatlas.matrix.filtered import MOST_DENSE_VALUES
from regatlas.matrix.methods.scale import ScaleOption
from regatlas.notes import note
from regatlas.results.activity import SCORE, forget_activity, is_scored, store_activity


@documented('ra.score(cells, "lung")')
def score(
    cells: ScoredCells,
    tissue: str | None = None,
    *,
    network: NetworkInput | None = None,
    universe: Iterable[str] | None = None,
    layer: str | None = None,
    scale: ScaleOption = "auto",
    species: Species | None = None,
    min_coverage: int = MIN_COVERAGE,
    min_stability: float | None = None,
    standardise: Standardise = "zscore",
    reference: Reference | FilePath | None = None,
    own_symbols: bool = False,
    db: Database = None,
    collection: str | None = None,
    threads: int | None = None,
    scheduler: Any = None,
) -> pd.DataFrame:
    """SCIRA's activity of each TF in each cell, as a cells × TFs table.

    An AnnData also gets the table in ``obsm["score_scira"]``, and the parameters and each TF's
    ``coverage`` in ``uns["regatlas"]["score"]``. For other input, these are in the table's
    ``attrs``. Scores are relative to the cells that are scored together: after
    ``ra.preprocess``, those that it kept. Empty droplets set no means, and get NaN.

    Parameters
    ----------
    cells
        An AnnData (in memory, backed or dask-backed), a DataFrame, a file, or a list of them to be
        scored as one data set. h5ad, zarr and 10x ``.h5`` files are streamed.
    tissue
        A tissue of the atlas, or ``"all"`` for every regulon.
    universe
        The genes to score ``network`` over. By default, every gene of the data.
    min_stability
        Use only the atlas's edges that this share of resampled builds has.
    standardise
        ``"centre"`` subtracts each gene's mean without dividing by its spread.
    reference
        Genes' means and spreads from ``fit_reference``, or their file, in place of the cells' own.
    own_symbols
        Name the atlas's TFs by their symbols in the cells' species, where they have one.
    """
    options = ScoreOptions(
        tissue,
        network=network,
        universe=universe,
        layer=layer,
        scale=scale,
        species=species,
        min_coverage=min_coverage,
        min_stability=min_stability,
        standardise=standardise,
        reference=reference,
        own_symbols=own_symbols,
        db=db,
        collection=collection,
        threads=threads,
        scheduler=scheduler,
    )
    return score_with(cells, options)


def score_with(cells: ScoredCells, options: ScoreOptions) -> pd.DataFrame:
    with scoring(cells, options) as scores:
        activity = _of_every_row(scores) if isinstance(cells, AnnData) else scores.table()
    # A view of a backed AnnData cannot hold results.
    if isinstance(cells, AnnData) and not (cells.isbacked and cells.is_view):
        store_activity(cells, activity)
        _record(cells, scores)
    else:
        activity.attrs = _as_plain(scores)
    return activity


@documented('ra.score_to_file("cells.h5ad", "activity.parquet", "lung")')
def score_to_file(
    cells: ScoredCells,
    output: FilePath | None,
    tissue: str | None = None,
    *,
    save_reference: FilePath | None = None,
    **options: Any,
) -> pd.DataFrame:
    """As ``score``, but streams the scores to a CSV, TSV or parquet file; gives the coverage.

    What the data was taken to be, the parameters and the coverage go to ``<output>.json``.

    Parameters
    ----------
    cells, tissue, options
        As in ``ra.score``.
    output
        The file to write, or None for standard output.
    save_reference
        A parquet file for the genes' means and spreads, as ``fit_reference`` gives them.
    """
    path = None if output is None else Path(output)
    if path is not None:
        output_format(path)
    given = [*(cells if isinstance(cells, list | tuple) else [cells]), *options.values()]
    inputs = [Path(each) for each in given if isinstance(each, str | os.PathLike)]
    protect_inputs(path, *inputs)
    if save_reference is not None:
        protect_inputs(Path(save_reference), path, *inputs)
        check_destination(Path(save_reference))
    with scoring(cells, ScoreOptions(tissue, **options)) as scores:
        if save_reference is not None:
            scores.data.reference().save(save_reference)
        write_pieces(_with_names(scores), path)
    if path is not None:
        about = path.with_name(f"{path.name}.json")
        with whole_file(about) as partial:
            partial.write_text(json.dumps(_as_plain(scores), indent=1), encoding="utf-8")
        note(f"Wrote {path}, and each TF's coverage and the settings to {about.name}.")
    return scores.coverage


@documented('ra.fit_reference(cells).save("reference.parquet")')
def fit_reference(
    cells: ScoredCells,
    *,
    layer: str | None = None,
    scale: ScaleOption = "auto",
    species: Species | None = None,
    db: Database = None,
    threads: int | None = None,
    scheduler: Any = None,
) -> Reference:
    """Each gene's mean and spread in these cells, on which ``score`` can later score others.

    Parameters
    ----------
    cells
        As in ``ra.score``.
    """
    options = ScoreOptions(
        layer=layer, scale=scale, species=species, threads=threads, scheduler=scheduler
    )
    with joint_data(cells, open_atlas(db), options) as data:
        return data.reference()


def score_on_demand(cells: AnnData, options: ScoreOptions) -> None:
    """As ``score``, but only the genes' moments are kept, from which ``activity_of`` scores."""
    with scoring(cells, options) as scores:
        standard = pd.DataFrame({"mean": scores.mean, "sd": scores.sd})
        not_cells = pd.DataFrame({"cell": cells.obs_names[~scores.data.is_cell]})
        forget_activity(cells)
        _record(cells, scores, standard=standard, not_cells=not_cells)


def _record(cells: AnnData, scores: Scores, **tables: pd.DataFrame) -> None:
    own_network = {} if scores.options.network is None else scores.network.tables()
    SCORE.write(cells, scores.parameters(), {"coverage": scores.coverage, **own_network, **tables})


def scored_network(cells: AnnData, db: Database = None) -> Network:
    """The network that ``score`` last used on these cells."""
    entry = SCORE.find(cells)
    if entry is None or not is_scored(cells):
        raise InputError("The cells have no TF activities yet. Run ra.score first.")
    parameters, atlas = entry.parameters, open_atlas(db or entry.parameters.get("db"))
    if "edges" in entry.tables:
        universe = entry["universe"]["gene"] if "universe" in entry.tables else None
        return user_network(entry["edges"], atlas.gene_index, universe=universe)
    collection = parameters["collection"]
    if collection in set(atlas.collections()["collection"]):
        atlas = open_atlas(atlas.path, collection=collection)
    if atlas.collection != collection or not atlas.has_regulons_of(parameters["content_hash"]):
        raise InputError("The cells were scored with another atlas. Run ra.score again.")
    network = atlas.network(parameters["tissue"], min_stability=parameters.get("min_stability"))
    if parameters.get("own_symbols"):
        return named_in(network, parameters["input"]["species"], atlas.gene_index)
    return network


def _of_every_row(scores: Scores) -> pd.DataFrame:
    """As ``obsm`` needs it, with NaN for however many empty droplets."""
    if scores.listed is None:
        return scores.table()
    n_empty, tfs = int((~scores.listed).sum()), scores.alignment.tfs
    if n_empty * len(tfs) > MOST_DENSE_VALUES:
        raise InputError(
            f"{n_empty:,} barcodes are empty droplets, too many for a table of {len(tfs):,} TFs. "
            "Give the file's path, or drop them: cells[ra.preprocess(cells)['kept']].copy()."
        )
    table = np.full((len(scores.listed), len(tfs)), np.nan)
    table[scores.listed] = scores.table()
    return pd.DataFrame(table, scores.data.cell_names(), tfs, copy=False)


def _with_names(scores: Scores) -> Iterator[pd.DataFrame]:
    names, tfs = scores.cell_names, scores.alignment.tfs
    for rows, piece in scores.pieces():
        table = pd.DataFrame(piece, columns=tfs, copy=False)
        table.insert(0, "cell", names[rows], allow_duplicates=True)
        yield table


def _as_plain(scores: Scores) -> dict[str, Any]:
    parameters = scores.parameters()
    coverage = scores.coverage.to_dict("records")
    return {"version": regatlas.__version__, "parameters": parameters, "coverage": coverage}


def ensure_scored(cells: AnnData, options: ScoreOptions) -> None:
    """Score the cells if a tissue or a network is given. Otherwise they must have scores."""
    if options.tissue is not None or options.network is not None:
        score_with(cells, options)
        return
    if SCORE.find(cells) is None:
        raise InputError(
            "The cells have no TF activities. Give --tissue or --network (tissue= or network= in "
            "Python), or run ra.score first."
        )
    for name in ("layer", "species", "db", "collection", "scale", "min_coverage"):
        if getattr(options, name) != getattr(ScoreOptions, name):
            raise InputError(f"{name} applies to scoring. Give the tissue or network as well.")
