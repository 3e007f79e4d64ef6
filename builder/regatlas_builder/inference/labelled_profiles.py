"""Puts a recipe's labelled profiles, and what they show of each cell type, into an atlas.

They join the profiles and the hierarchy that the atlas has so far: the embedded ones, unless the
recipe is standalone.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from regatlas.atlas.cell_types import unpacked_levels
from regatlas.atlas.hierarchy import Hierarchy
from regatlas.cell_types.known_types import STATE_GENE_SETS
from regatlas.cell_types.methods.similarity import without_ambient
from regatlas.errors import InputError, counted, unknown
from regatlas.notes import note
from regatlas.numeric.arrays import FloatArray
from regatlas_builder.contents import Contents
from regatlas_builder.inference.methods.cell_types import (
    LEAST_MEASURED,
    TypeLevels,
    fill_gaps,
    naming_genes,
)
from regatlas_builder.sources.fetching import Fetcher
from regatlas_builder.sources.profiles import SHARE_OF, FileProfiles, read_profiles
from regatlas_builder.sources.type_tables import (
    HIERARCHY_COLUMNS,
    joined_hierarchy,
    read_hierarchy,
    read_labels,
)
from regatlas_schema import cell_types as stored
from regatlas_schema import tables as t

# Their shares depend on the protocol more than on the cell.
TECHNICAL_GENES = r"MT-.*|RP[LS]\d+[AXYL]?\d?|RPLP\d|RPSA"


def add_cell_types(contents: Contents, fetch: Fetcher, threads: int) -> None:
    """Does nothing unless the recipe has a hierarchy or labels for profiles."""
    hierarchies, labels = (
        [read(file.path) for name in fetch.recipe.of_kind(kind) for file in fetch(name)]
        for kind, read in (("cell_type_hierarchy", read_hierarchy), ("profile_labels", read_labels))
    )
    if not hierarchies and not labels:
        return
    if contents.count(stored.hierarchy):
        held = contents.rows(stored.hierarchy).sort_by("position").to_pandas()
        hierarchies.insert(0, held[HIERARCHY_COLUMNS])
    if not hierarchies:
        raise InputError("Labels for profiles need a source of kind cell_type_hierarchy. Add one.")
    tree = joined_hierarchy(hierarchies)
    contents.replace(stored.hierarchy, tree.table.assign(position=range(len(tree.names))))
    parts = [_held_profiles(contents)] if contents.count(stored.profiles) else []
    if labels:
        files = [
            file
            for name in fetch.recipe.of_kind("profiles")
            for file in read_profiles(name, fetch, contents, threads)
        ]
        parts += _labelled_profiles(pd.concat(labels), files, tree)
    if parts:
        about, linear = (pd.concat(each, ignore_index=True) for each in zip(*parts, strict=True))
        newest = ~about.duplicated(["source", "file", "label"], keep="last")
        _add_profiles(contents, tree, about[newest], linear[newest])


def _held_profiles(contents: Contents) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A gene that they do not keep sets no type apart, and so has its usual level in each."""
    about, genes = (contents.rows(table).to_pandas() for table in (stored.profiles, stored.genes))
    levels = np.tile(genes["usual_level"].to_numpy(np.float32), (len(about), 1))
    kept = genes["position"].notna().to_numpy()
    levels[:, kept] = unpacked_levels(about, genes["position"][kept].to_numpy(int))
    linear = pd.DataFrame(np.expm1(levels), columns=genes["gene_id"])
    return about.drop(columns=["profile_id", "levels"]), linear


def _labelled_profiles(
    labels: pd.DataFrame, files: list[FileProfiles], tree: Hierarchy
) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    """For each file, a row about each labelled profile, and its reads per 100,000."""
    parts = []
    for name, rows in labels.groupby("source", sort=False):
        file = _file_named(str(name), files)
        types = [tree.find_as_typed(each) for each in rows["cell_type"]]
        for label, given, found in zip(rows["label"], rows["cell_type"], types, strict=True):
            if label not in file.values.index:
                raise unknown(f"profile in {file.file} named", label, file.values.index)
            if found is None:
                raise unknown("cell type", given, tree.names, "Add a new one to the hierarchy.")
        linear = np.expm1(file.levels("human"))
        cleaned = without_ambient(linear.to_numpy())[linear.index.get_indexer(rows["label"])]
        cleaned *= SHARE_OF / cleaned.sum(axis=1, keepdims=True)
        origin = {"source": file.source, "file": file.file, "species": file.species}
        about = rows.assign(cell_type=types, tissue=rows["tissue"].replace({"": None}), **origin)
        parts.append((about, pd.DataFrame(cleaned, columns=linear.columns)))
    return parts


def _file_named(name: str, files: list[FileProfiles]) -> FileProfiles:
    """By its name, with or without its extensions."""
    fitting = [file for file in files if f"{file.file}.".startswith(f"{name}.")]
    if not fitting:
        raise unknown("file of profiles named", name, [file.file for file in files])
    if len(fitting) > 1:
        raise InputError(f"Several files of profiles are named {name}. Rename all but one.")
    return fitting[0]


def _add_profiles(
    contents: Contents, tree: Hierarchy, about: pd.DataFrame, linear: pd.DataFrame
) -> None:
    linear = linear.loc[:, linear.notna().mean() >= LEAST_MEASURED].sort_index(axis=1)
    gene_ids, filled = linear.columns, fill_gaps(linear.to_numpy(np.float32))
    types, studies = (pd.factorize(about[column])[0] for column in ("cell_type", "study"))
    is_technical = pd.Index(contents.gene_index.names(gene_ids.to_numpy())).str.fullmatch(
        TECHNICAL_GENES
    )
    of_states = gene_ids.isin(_members(contents, "gene_set", STATE_GENE_SETS))
    for_naming = naming_genes(filled, types, studies, ~is_technical & ~of_states)
    # Some, such as FOXP3, are too weakly expressed to be among the most raised genes.
    for_naming |= gene_ids.isin(_members(contents, "library", [stored.DEFINING_GENES]))
    is_tf = gene_ids.isin(contents.values(t.tf_lists, "gene_id"))
    kept, levels = for_naming | is_tf, np.log1p(filled)

    genes = {
        "gene_id": gene_ids,
        "position": pd.Series(np.cumsum(kept) - 1, dtype="Int64").where(kept),
        "for_naming": for_naming,
        "usual_level": np.median(levels, axis=0).astype(float).round(2),
    }
    profiles = about.assign(profile_id=range(len(about)), levels=_packed(levels[:, kept]))
    summary = TypeLevels.of(pd.DataFrame(levels[:, kept], columns=gene_ids[kept]), about, tree)
    tf_levels = {
        name: part.loc[:, is_tf[kept]].round(1).stack()
        for name, part in (("level", summary.mean), ("lowest", summary.lowest))
    }
    rows = {
        stored.genes: pd.DataFrame(genes),
        stored.profiles: profiles,
        stored.tf_levels: pd.DataFrame(tf_levels).reset_index(names=["cell_type", "gene_id"]),
        stored.tfs: summary.tfs(is_tf[kept]),
        stored.markers: summary.markers(for_naming[kept]),
    }
    for table, frame in rows.items():
        contents.replace(table, frame)
    note(f"Cell types: {len(summary.mean):,}, from {counted(len(about), 'labelled profile')}.")


def _members(contents: Contents, column: str, names: Sequence[str]) -> list[int]:
    """The genes of the sets that have one of these names in a column of ``gene_sets``."""
    if not contents.count(t.gene_sets):
        return []
    sets, members = (contents.rows(it).to_pandas() for it in (t.gene_sets, t.gene_set_members))
    chosen = sets.loc[sets[column].isin(names), "gene_set_id"]
    return members.loc[members["gene_set_id"].isin(chosen), "gene_id"].tolist()


def _packed(levels: FloatArray) -> list[bytes]:
    steps = np.rint(levels * stored.STEPS_PER_LEVEL).clip(0, np.iinfo(np.uint8).max)
    return [row.tobytes() for row in steps.astype(np.uint8)]
