"""Any file, folder or list of files of cells as an AnnData in memory."""

import os
import warnings
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
from anndata import AnnData

from regatlas.arguments.documentation import documented
from regatlas.atlas import open_atlas
from regatlas.atlas.opening import Database
from regatlas.errors import InputError, counted, examples
from regatlas.genes.features import marked_features
from regatlas.io.anndata_stores import read_h5ad, read_h5mu, read_zarr
from regatlas.io.archives import unpacked
from regatlas.io.context import ReadContext
from regatlas.io.file_names import is_not_rna, sample_name
from regatlas.io.files import FilePath, readable
from regatlas.io.folders import sample_files
from regatlas.io.formats import Format, file_format
from regatlas.io.h5seurat import read_h5seurat
from regatlas.io.loom import read_loom
from regatlas.io.matrix_market import read_matrix_market
from regatlas.io.matrix_table import read_matrix
from regatlas.io.metadata import join_metadata
from regatlas.io.orientation import GeneFinder
from regatlas.io.r_cells import read_r_cells
from regatlas.io.samples import check_distinct, combine, genes_detected
from regatlas.io.table_cells import table_cells
from regatlas.io.tenx import read_tenx_h5
from regatlas.io.triplets import matrix_file
from regatlas.notes import note, warn
from regatlas.results.pipeline import READ


@documented('cells = ra.read(["control/outs", "treated/outs"], metadata="samples.csv")')
def read(
    path: FilePath | Sequence[FilePath],
    *,
    metadata: pd.DataFrame | FilePath | None = None,
    assay: str | None = None,
    db: Database = None,
    known_names: Collection[str] = (),
) -> AnnData:
    """Read cells x genes from AnnData, R, 10x or loom files, a table, a folder or an archive.

    Names and values stay as the file has them. What was assumed is said in a note and kept in
    ``uns["regatlas"]["read"]``.

    Parameters
    ----------
    path
        A file, a pipeline's folder, or a zip or tar. Several samples, in a folder or as a list,
        become one data set with a column ``sample``.
    metadata
        A table about the cells or the samples, or its path. It is joined to ``obs`` by name.
    assay
        The assay, modality or R object to read, where a file has several. Default: the RNA.
    db
        The atlas whose gene names tell which axis holds the genes.
    known_names
        Further names that mark that axis, if the genes are not human or mouse ones.
    """
    given = [path] if isinstance(path, str | os.PathLike) else path
    paths = [Path(each).expanduser() for each in given]
    context = ReadContext(GeneFinder(open_atlas(db).gene_index.recognised, known_names), assay)
    # anndata warns of old formats and of repeated names; neither is for the user to mend.
    with warnings.catch_warnings(action="ignore"):
        samples = _read_each(named_samples(paths), context, nesting=0)
        cells = combine(samples, context) if len(samples) > 1 else samples.popitem()[1]
    finish_reading(cells, paths, context, metadata)
    return cells


def finish_reading(
    cells: AnnData,
    paths: Sequence[Path],
    context: ReadContext,
    metadata: pd.DataFrame | FilePath | None,
) -> None:
    """Join the metadata, and say and record what was read."""
    if repeats := int(cells.obs_names.duplicated().sum()):
        context.assumed.append(f"{repeats:,} repeated cell names are kept as separate cells")
    files = examples(each.name or each.resolve().name for each in paths)
    formats, assumed = ", ".join(sorted(context.formats)), list(dict.fromkeys(context.assumed))
    size = f"{counted(cells.n_obs, 'cell')} × {cells.n_vars:,} genes"
    note("; ".join([f"Read {files} ({formats}): {size}", *assumed]) + ".")
    for caveat in context.caveats:
        warn(caveat)
    if metadata is not None:
        with warnings.catch_warnings(action="ignore"):
            cells.obs = join_metadata(cells.obs, metadata)
    READ.write(cells, {"file": files, "format": formats, "assumed": "; ".join(assumed)})


def named_samples(paths: Sequence[Path]) -> dict[str, Path]:
    """Each path by its sample, which is told from what the paths do not have in common."""
    if not paths:
        raise InputError("No cells were given. Name a file or a folder.")
    if len(paths) == 1:
        return {"": paths[0]}
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("A file is named twice. Name each once.")
    whole = [path.absolute() for path in paths]
    shared = (up for up in whole[0].parents if all(up in path.parents for path in whole))
    folder = next(shared, None)
    own = whole if folder is None else [path.relative_to(folder) for path in whole]
    names = [sample_name(path) for path in own]
    if "" in names or len(set(names)) < len(names):
        names = [path.as_posix() for path in own]
    return dict(zip(names, paths, strict=True))


def sample_labels(name: str, path: Path, inner_names: Collection[str]) -> list[str]:
    """Of the samples within one of the named paths."""
    if len(inner_names) == 1:
        return [name or inner or path.name for inner in inner_names]
    return ["_".join(filter(None, (name, inner))) or path.name for inner in inner_names]


def _read_each(paths: dict[str, Path], context: ReadContext, nesting: int) -> dict[str, AnnData]:
    """The samples of all these paths, by name. ``nesting`` counts the archives around them."""
    samples = {}
    for name, path in paths.items():
        found = _read_samples(path, context, nesting)
        for label, cells in zip(sample_labels(name, path, found), found.values(), strict=True):
            if label in samples:
                raise InputError(f"Two samples would be named {label}. Rename one's file.")
            samples[label] = cells
    return samples


def _read_samples(path: Path, context: ReadContext, nesting: int) -> dict[str, AnnData]:
    kind = file_format(path)
    if kind == "archive":
        with unpacked(path, nesting) as folder:
            return _read_samples(folder, context, nesting + 1)
    with readable(path):
        if kind == "folder":
            return _read_folder(path, context, nesting)
        context.formats.add(kind)
        samples = read_r_cells(path, context) if kind == "R" else {"": _read(path, kind, context)}
        return {name: _genes_only(cells, path, context) for name, cells in samples.items()}


def _read_folder(folder: Path, context: ReadContext, nesting: int) -> dict[str, AnnData]:
    """A file named ADT or the like is left out only if it also lacks most of the others' genes.

    ADT may mean antibodies, but in a study of the prostate it is a treatment.
    """
    files = sample_files(folder, context)
    sure = {name: path for name, path in files.items() if not is_not_rna(name)} or files
    samples = _read_each(sure, context, nesting)
    genes = next(iter(samples.values())).var_names
    for name, path in files.items():
        if name in sure:
            continue
        try:
            found = _read_each({name: path}, replace(context, assumed=[], formats=set()), nesting)
        except InputError as error:
            context.caveats.append(f"{path.name} seems not to be RNA, and is left out. {error}")
            continue
        if all(genes.isin(cells.var_names).mean() > 0.5 for cells in found.values()):
            samples |= found
        else:
            context.assumed.append(f"{path.name} is not RNA, and is left out")
    check_distinct(genes_detected(samples))
    return samples


def _read(path: Path, kind: Format, context: ReadContext) -> AnnData:
    if kind == "h5mu":
        return read_h5mu(path, context)
    if kind == "h5Seurat":
        return read_h5seurat(path, context)
    if context.assay is not None and kind != "zarr":
        raise InputError(f"{path.name} has no assays to choose from. Leave out assay=.")
    if kind == "table":
        return table_cells(read_matrix(path, context.finder), context)
    if kind == "10x mtx":
        cells = read_matrix_market(matrix_file(path) or path, context)
    elif kind == "10x h5":
        cells = read_tenx_h5(path)
    elif kind == "loom":
        cells = read_loom(path, context.finder)
    else:
        cells = read_zarr(path, context) if kind == "zarr" else read_h5ad(path)
    if context.finder.saved_transposed(cells.obs_names, cells.var_names):
        context.assumed.append("it was saved as genes x cells and is transposed")
        return cells.T
    return cells


def _genes_only(cells: AnnData, path: Path, context: ReadContext) -> AnnData:
    marks = marked_features(cells.var)
    is_gene = marks == ""
    if not is_gene.all():
        kinds = examples(sorted(set(marks[~is_gene])))
        context.assumed.append(f"{(~is_gene).sum():,} other features are left out ({kinds})")
        cells = cells[:, is_gene].copy()
        if cells.raw is not None:
            cells.raw = cells.raw.to_adata()[:, marked_features(cells.raw.var) == ""].copy()
    if 0 in cells.shape:
        raise InputError(
            f"{path.name} holds {cells.n_obs:,} cells and {cells.n_vars:,} gene-expression "
            "features. Give a file with the RNA of at least one cell."
        )
    return cells
