"""Quality filters, recorded as masks."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from regatlas.arguments import as_list, check_choice
from regatlas.arguments.documentation import documented
from regatlas.atlas.opening import Database
from regatlas.errors import InputError, examples
from regatlas.genes import Species
from regatlas.matrix import interpret
from regatlas.matrix.filtered import (
    FilteredMatrix,
    FilterOptions,
    ribosomal_mask,
)
from regatlas.matrix.methods import gene_filters
from regatlas.matrix.methods.scale import ScaleOption
from regatlas.matrix.methods.thresholds import DETECTED_FPKM, EXPRESSED_FPKM
from regatlas.notes import note, warn
from regatlas.numeric.arrays import BoolArray
from regatlas.quality.methods import cell_filters
from regatlas.results.cell_labels import column
from regatlas.results.quality import CELL_KEPT, PREPROCESS

_REASONS = ("mito_share", "other_species", "empty_droplet", "dying")


@documented('ra.preprocess(cells, sample="donor", min_genes=500)')
def preprocess(
    cells: AnnData,
    *,
    sample: str | None = None,
    batch: str | Sequence[str] | None = None,
    min_genes: int | None = None,
    max_mito: float | None = None,
    contamination: tuple[Sequence[str], Sequence[str]] | None = None,
    contamination_level: float | tuple[float, float] = DETECTED_FPKM,
    contamination_quantile: float | tuple[float, float] = 0.99,
    min_expression: float = EXPRESSED_FPKM,
    min_cells: int = 2,
    min_samples: int | None = None,
    specificity: float | Literal["ribosomal"] = gene_filters.LEAST_SPECIFICITY,
    ribosomal_genes: Sequence[str] | None = None,
    paper: bool = False,
    layer: str | None = None,
    scale: ScaleOption = "auto",
    species: Species | None = None,
    db: Database = None,
    threads: int | None = None,
) -> pd.DataFrame:
    """Mark the cells and genes to analyse. Later steps inherit these options.

    Writes ``obs["cell_kept"]``, ``var["gene_kept"]`` and ``var["gene_selected"]``. Levels are in
    FPKM; for other data, 1 FPKM is a millionth of a cell's total.

    Parameters
    ----------
    sample
        The ``obs`` column of samples or batches. Without it, all cells are pooled.
    batch
        Columns of ``obs`` whose effects ``ra.cluster`` and ``ra.embed`` are to remove.
    min_genes
        Keep cells with this many genes at 1 FPKM. Default: 200 or, if less, 1% of the data's
        genes; for the paper, 500. With 0, empty droplets are kept too.
    max_mito
        Keep cells with up to this share of mitochondrial RNA, from 0 to 1. By default, the limit
        adapts to the tissue, the sample and the type of cell; the paper has none.
    contamination, contamination_level, contamination_quantile
        Markers of two types that no cell can be at once. A cell is dropped if each of them reaches
        ``contamination_level`` and its ``contamination_quantile`` (one value, or one per list).
    min_expression, min_cells, min_samples
        Keep genes that reach this level in so many cells of so many samples (or of all samples).
        Default: one sample; for the paper, two.
    specificity, ribosomal_genes
        Select kept genes whose specificity index reaches this in ``min_samples`` samples.
        ``"ribosomal"`` derives it from the ``ribosomal_genes``, by default the atlas's.
    paper
        Follow the paper wherever the defaults depart from it, here and in later steps.

    Returns
    -------
    One row per cell: ``genes_detected``, ``passes_quality``, ``contaminated``, ``kept`` and
    ``mito_share``, and whether it is of the ``other_species``, an ``empty_droplet`` or ``dying``.
    """
    derived = isinstance(specificity, str)
    if derived:
        check_choice("specificity", specificity, ["ribosomal"])
    threshold = 0.0 if derived else float(specificity)
    settings = FilterOptions(
        paper, sample, min_genes, min_expression, min_cells, min_samples, threshold, max_mito
    )
    _check_ranges(settings, contamination_quantile)
    batches = None if batch is None else as_list(batch)
    for name in batches or ():
        column(cells, name)
    expression = interpret(cells, layer=layer, scale=scale, species=species, db=db)
    data = FilteredMatrix.of(cells, expression, settings, db, threads)

    quality, passes_quality = data.quality, data.cell_kept
    mixed = np.zeros(cells.n_obs, bool)
    if contamination is not None:
        mixed[passes_quality] = _contaminated(
            data, contamination, contamination_level, contamination_quantile
        )
        data = replace(data, cell_mask=passes_quality & ~mixed)
    if derived:
        data.settings = replace(settings, specificity=_ribosomal_threshold(data, ribosomal_genes))

    verdicts = {"passes_quality": passes_quality, "contaminated": mixed, "kept": data.cell_kept}
    reasons = {name: getattr(quality, name) for name in _REASONS}
    table = pd.DataFrame(
        {"genes_detected": quality.genes_detected, **verdicts, **reasons}, cells.obs_names
    )
    _record_masks(data)
    parameters = {
        **asdict(data.settings),
        "min_genes": data.min_genes,
        "batch": batches,
        "contamination": contamination
        and dict(zip("ab", map(as_list, contamination), strict=True)),
        "contamination_level": contamination_level,
        "contamination_quantile": contamination_quantile,
        "specificity_from_ribosomal_genes": derived,
        "thresholds": asdict(data.thresholds),
        "layer": layer,
        "scale": scale,
        "species": species,
        **data.summary(),
    }
    tables = {"cells": table.reset_index(names="cell"), "specificity": _specificity_table(data)}
    PREPROCESS.write(cells, parameters, tables)
    note(
        f"Kept {len(data.cells):,} of {cells.n_obs:,} cells ({quality.describe(data.min_genes)}, "
        f"{mixed.sum():,} are contaminated) and {len(data.genes):,} "
        f"genes; {data.selected.sum():,} reach a specificity of {data.settings.specificity:g}."
    )
    return table


def _check_ranges(settings: FilterOptions, quantile: float | tuple[float, float]) -> None:
    rules = {
        "min_genes must be 0 or more": (settings.min_genes or 0) >= 0,
        "min_expression must be above 0": settings.min_expression > 0,
        "min_cells must be 1 or more": settings.min_cells >= 1,
        "min_samples must be 1 or more": settings.min_samples is None or settings.min_samples >= 1,
        "max_mito must be from 0 to 1": 0 <= (settings.max_mito or 0) <= 1,
        "specificity must be from 0 to 1": 0 <= settings.specificity <= 1,
        "contamination_quantile must be from 0 to 1": all(0 <= q <= 1 for q in np.ravel(quantile)),
    }
    if broken := [rule for rule, holds in rules.items() if not holds]:
        raise InputError(f"{'; '.join(broken)}.")


def _contaminated(
    data: FilteredMatrix,
    lists: tuple[Sequence[str], Sequence[str]],
    level: float | tuple[float, float],
    quantile: float | tuple[float, float],
) -> BoolArray:
    if isinstance(lists, str) or len(lists) != 2:
        raise InputError("contamination takes two lists of markers, as (['Epcam'], ['Pecam1']).")
    columns = []
    for names in map(as_list, lists):
        found = data.whole_positions(names)
        columns.append(found[found >= 0])
        if (found < 0).any():
            warn(f"Contamination markers not in the data: {examples(np.array(names)[found < 0])}.")
    sizes = [len(each) for each in columns]
    if 0 in sizes:
        warn("One list of contamination markers is empty, so no cell is dropped for that.")
        return np.zeros(len(data.cells), bool)
    values = data.expression.linear_matrix.dense(data.rows, np.concatenate(columns))
    levels, quantiles = (np.repeat(np.broadcast_to(each, 2), sizes) for each in (level, quantile))
    return cell_filters.contaminated(values, levels * data.thresholds.unit, quantiles)


def _ribosomal_threshold(data: FilteredMatrix, names: Sequence[str] | None) -> float:
    ribosomal = np.flatnonzero(ribosomal_mask(data, names))
    samples, level = data.whole_codes(data.samples), data.thresholds.expressed
    is_everywhere = gene_filters.ubiquitous(data.expression.linear_matrix, samples, level)[
        data.columns
    ]
    everywhere = ribosomal[is_everywhere[ribosomal]]
    if not len(everywhere):
        raise InputError(
            f"None of the {len(ribosomal)} ribosomal genes found is expressed in over 95% of every "
            "sample's cells, so they give no threshold. Give the specificity as a number."
        )
    return gene_filters.housekeeping_threshold(data.specificity[:, everywhere])


def _record_masks(data: FilteredMatrix) -> None:
    cells = data.source
    masks = {CELL_KEPT: data.cell_kept}
    for name, chosen in (("gene_kept", slice(None)), ("gene_selected", data.selected)):
        if data.expression.names.equals(cells.var_names):
            masks[name] = np.isin(np.arange(cells.n_vars), data.columns[chosen])
        else:
            masks[name] = cells.var_names.isin(data.genes[chosen])
    if PREPROCESS.find(cells) is None:
        for name, mask in masks.items():
            own = (cells.obs if name == CELL_KEPT else cells.var).get(name)
            if own is not None and not own.equals(pd.Series(mask, own.index)):
                raise InputError(
                    f"The quality checks would overwrite your column {name!r}. Rename or drop it."
                )
    for name, mask in masks.items():
        (cells.obs if name == CELL_KEPT else cells.var)[name] = mask


def _specificity_table(data: FilteredMatrix) -> pd.DataFrame:
    samples, genes = pd.Categorical(data.sample_labels.categories), pd.Categorical(data.genes)
    sample, gene = np.indices(data.specificity.shape).reshape(2, -1)
    return pd.DataFrame(
        {"sample": samples[sample], "gene": genes[gene], "specificity": data.specificity.ravel()}
    )
