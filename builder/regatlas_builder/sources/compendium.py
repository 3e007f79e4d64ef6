"""The files of a bulk compendium, joined to their tissues and cut to the genes that all have."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from regatlas.errors import InputError, examples
from regatlas.genes import GeneIndex, Species
from regatlas.notes import note
from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas_builder.inference.methods.sums import Samples
from regatlas_builder.sources.bulk import BulkTable, bulk_table, check_not_empty
from regatlas_builder.sources.cache import digest
from regatlas_builder.sources.fetching import Fetcher, LocalFile
from regatlas_builder.sources.samples import one_spelling
from regatlas_builder.sources.stored_table import stored_table


@dataclass(frozen=True)
class Part:
    """The samples of one file that are used."""

    table: BulkTable
    columns: IntArray
    tissues: pd.Series


@dataclass(frozen=True)
class Compendium:
    parts: dict[str, Part]  # by a digest of all that their sums depend on
    genes: pd.Index
    species: Species

    def samples(self, names: list[str]) -> Samples:
        """Those of some parts."""
        parts = [self.parts[name] for name in names]
        positions = [part.table.genes.get_indexer(self.genes) for part in parts]

        def rows(genes: IntArray) -> FloatArray:
            pairs = zip(parts, positions, strict=True)
            values = [part.table.rows(own[genes], part.columns) for part, own in pairs]
            return values[0] if len(values) == 1 else np.hstack(values)

        return Samples(self.genes, pd.concat(part.tissues for part in parts), rows)


def read_compendium(
    name: str, sheet: pd.DataFrame | None, fetch: Fetcher, index: GeneIndex, threads: int
) -> Compendium:
    """``sheet`` is from ``read_samples``; a file's own ``tissue`` comes before it."""
    tables, labels = [], []
    for file in fetch(name):

        def labelled(samples: list[str], file: LocalFile = file) -> pd.DataFrame:
            return _labels(samples, file, sheet)

        stored = stored_table(file, index.recognised, fetch.cache, threads, labelled)
        labels.append(labelled(stored.samples))
        tables.append(bulk_table(file, stored, index))
    together = pd.concat(labels)
    _refuse_repeats(together.index, f"the files of {name}")
    _check_alike(tables)
    spelt = one_spelling(together["tissue"].dropna())
    parts = {}
    for table, own in zip(tables, labels, strict=True):
        columns = np.flatnonzero(own["tissue"].notna() & ~own["cultured"])
        check_not_empty(table, columns)
        if len(columns):
            tissues = spelt[own.index[columns]]
            parts[digest(table.identity, tissues.to_dict())] = Part(table, columns, tissues)
    if not parts:
        raise InputError("All samples are cultured cells. Use --keep-cultured to build from them.")
    genes = reduce(pd.Index.intersection, (part.table.genes for part in parts.values()))
    _report(name, tables, together, genes)
    return Compendium(dict(sorted(parts.items())), genes.sort_values(), tables[0].match.species)


def _labels(samples: list[str], file: LocalFile, sheet: pd.DataFrame | None) -> pd.DataFrame:
    names = pd.Index(samples, dtype=object)
    _refuse_repeats(names, file.path.name)
    if sheet is None or file.entry.tissue:
        return pd.DataFrame({"tissue": file.entry.tissue, "cultured": False}, names)
    if not names.isin(sheet.index).any():
        raise InputError(
            f"No sample of {file.path.name} ({examples(names, 3)}) is in the samples table "
            f"({examples(sheet.index, 3)}). Name them alike, and take both from one release."
        )
    cultured = names.isin(sheet.index[sheet["cultured"]])
    return pd.DataFrame({"tissue": sheet["tissue"].reindex(names), "cultured": cultured})


def _refuse_repeats(samples: pd.Index, place: str) -> None:
    if samples.has_duplicates:
        raise InputError(
            f"Samples appear twice in {place}: {examples(samples[samples.duplicated()].unique())}. "
            "Remove the copies or, if they are different samples, rename them."
        )


def _check_alike(tables: list[BulkTable]) -> None:
    first = tables[0]
    for table in tables[1:]:
        both = f"{first.name} and {table.name}"
        if table.match.species != first.match.species:
            raise InputError(f"{both} are of different species. Build a collection of each.")
        if table.scale.kind != first.scale.kind and not (table.scale.stated and first.scale.stated):
            raise InputError(
                f"{both} seem to be on different scales, {first.scale.kind} and "
                f"{table.scale.kind}. State the scale of the source, or of each file."
            )
        scales = table.scale, first.scale
        are_logs = all(scale.kind == "log" for scale in scales)
        if (
            are_logs
            and scales[0].base != scales[1].base
            and not all(it.base_known for it in scales)
        ):
            raise InputError(f"{both} may be logarithms of different bases. State the --log-base.")
        shared = len(first.genes.intersection(table.genes))
        if 2 * shared < min(len(first.genes), len(table.genes)):
            raise InputError(
                f"{both} have only {shared:,} genes in common. Files must hold different samples "
                "of the same genes."
            )


def _report(name: str, tables: list[BulkTable], labels: pd.DataFrame, genes: pd.Index) -> None:
    match, unlisted = tables[0].match, labels.index[labels["tissue"].isna()]
    used = labels["tissue"].dropna()[~labels["cultured"]]
    scales = " and ".join(sorted({table.describe() for table in tables}))
    note(
        f"{name}: {len(used):,} samples of {used.str.casefold().nunique():,} tissues and "
        f"{len(genes):,} {match.species} genes; {scales}."
    )
    n_lacking = len(reduce(pd.Index.union, (table.genes for table in tables))) - len(genes)
    remarks = {
        "Samples left out as cultured cells": labels["cultured"].sum(),
        f"Samples left out for having no tissue ({examples(unlisted, 3)})": len(unlisted),
        "Genes left out because some files lack them": n_lacking,
        "Rows added to another row of the same gene": len(match.names) - len(tables[0].genes),
        "Names that no gene table knows, kept as given": len(match.names) - match.n_known,
    }
    for remark, count in remarks.items():
        if count:
            note(f"  {remark}: {count:,}.")
