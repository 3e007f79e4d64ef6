"""A bulk table as log2(x + 1) of TPM, RPKM or counts per million, with each gene once."""

from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from regatlas.errors import InputError, examples
from regatlas.genes import GeneIndex, GeneMatch
from regatlas.matrix.interpreting import match_genes
from regatlas.matrix.methods.evidence import HIGHEST_LOG
from regatlas.matrix.methods.scale import Scale, ScaledValuesError, recognise
from regatlas.notes import note
from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas_builder.contents import gene_keys
from regatlas_builder.inference.methods.sums import blocks
from regatlas_builder.sources.cache import digest
from regatlas_builder.sources.fetching import LocalFile
from regatlas_builder.sources.stored_table import StoredTable

_SAMPLES_LOOKED_AT = 32  # Enough to recognise the scale, without reading a large table whole.


@dataclass(frozen=True)
class BulkTable:
    name: str
    stored: StoredTable
    match: GeneMatch
    genes: pd.Index  # the distinct gene keys
    file_rows: IntArray  # the file's rows, gene by gene
    starts: IntArray  # where each gene's begin in those
    scale: Scale
    identity: str

    def rows(self, genes: IntArray, columns: IntArray) -> FloatArray:
        """Log2 values. The rows of a repeated gene (``_PAR_Y``) are summed on the linear scale."""
        values = self._read(self.file_rows[self.starts[genes]], columns)
        for row in np.flatnonzero(self.starts[genes + 1] - self.starts[genes] > 1):
            rows = self.file_rows[self.starts[genes[row]] : self.starts[genes[row] + 1]]
            values[row] = self._summed(self._read(rows, columns))
        if self.scale.kind == "log":
            return values
        if self.scale.kind == "counts":
            offsets = self.scale.offset * len(self.stored.genes)
            values *= 1e6 / (np.array(self.stored.totals)[columns] - offsets)
        values += 1
        return np.log2(values, out=values)

    def describe(self) -> str:
        scale = self.scale
        if scale.kind == "log":
            doubt = "" if scale.base_known else " (assumed)"
            return f"log values of base {scale.base:.3g}{doubt}"
        unit = "counts per million" if scale.kind == "counts" else "x"
        return f"{'counts' if scale.kind == 'counts' else 'linear values'}, as log2({unit} + 1)"

    def _read(self, rows: IntArray, columns: IntArray) -> FloatArray:
        values = self.stored.rows(rows)
        if len(columns) < values.shape[1]:
            values = values.take(columns, axis=1)
        values = values.astype(np.float64, copy=False)
        if self.scale.offset:
            values -= self.scale.offset
        if self.scale.kind == "log" and self.scale.base != 2:
            values *= np.log2(self.scale.base)
        return values

    def _summed(self, copies: FloatArray) -> FloatArray:
        if self.scale.kind != "log":
            return copies.sum(axis=0)
        linear = np.exp2(copies)
        return np.log2(np.maximum((linear - 1).sum(axis=0) + 1, linear.max(axis=0)))


def bulk_table(file: LocalFile, stored: StoredTable, index: GeneIndex) -> BulkTable:
    """Resolve a stored table's genes and recognise its scale, as the client does for cells."""
    annotations = pd.DataFrame(stored.annotations, stored.genes)
    match = match_genes(annotations, file.species, index)
    match.require_supported_species()
    keys = gene_keys(match)
    codes, genes = pd.factorize(keys, sort=True)
    starts = np.cumsum([0, *np.bincount(codes)])
    scale = _scale(file, stored)
    identity = digest(file.sha256, keys.tolist(), asdict(scale))
    file_rows = np.argsort(codes, kind="stable")
    return BulkTable(file.path.name, stored, match, genes, file_rows, starts, scale, identity)


def _scale(file: LocalFile, stored: StoredTable) -> Scale:
    name = file.path.name
    columns = np.unique(np.linspace(0, len(stored.samples) - 1, _SAMPLES_LOOKED_AT).astype(int))
    every_row = blocks(np.arange(len(stored.genes)))
    sample = np.vstack([stored.rows(rows)[:, columns] for rows in every_row]).T
    try:
        scale = recognise(sparse.csr_matrix(sample), file.scale)
    except ScaledValuesError as error:
        raise InputError(
            f"{name} looks scaled or centred ({error}), so the expression levels are gone. Give "
            "counts, TPM or their logarithms; if these are logarithms, say so with --scale log."
        ) from error
    except InputError as error:
        raise InputError(f"{name}: {str(error).replace('cell', 'sample')}") from error
    if scale.kind != "log":
        if stored.lowest < 0:
            raise InputError(
                f"{name} has negative values, down to {stored.lowest:.3g}, which {scale.kind} "
                "values cannot be. If they are logarithms, say so with --scale log."
            )
        return scale
    if sample.max() > HIGHEST_LOG:
        raise InputError(
            f"{name} has values up to {sample.max():,.0f}, too high for logarithms. Use --scale "
            "counts or linear."
        )
    base = file.log_base or (scale.base if scale.base_known else 2.0)
    return replace(scale, base=base, base_known=scale.base_known or bool(file.log_base))


def check_not_empty(table: BulkTable, columns: IntArray) -> None:
    empty = [table.stored.samples[i] for i in columns if table.stored.totals[i] == 0]
    found = f"Samples of {table.name} have only zeros ({examples(empty)})"
    if empty and table.scale.kind == "counts":
        raise InputError(f"{found}, so they have no counts per million. Remove them.")
    if empty:
        note(f"{found}. They are used; take them off the samples table if they are failures.")
