"""An open atlas file, with what all of its collections share."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd
import pyarrow as pa
from sqlalchemy import Select, select

from regatlas.errors import AtlasError
from regatlas.genes import GeneIndex
from regatlas_schema import tables as t
from regatlas_schema.storage import AtlasFile, FormatError, NewerFormatError

_NULLABLE = {
    pa.bool_(): pd.BooleanDtype(),
    pa.int32(): pd.Int64Dtype(),
    pa.int64(): pd.Int64Dtype(),
}


class Connection:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._explained():
            self.file = AtlasFile.open(path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.file.close()

    def arrow(self, statement: Select[Any]) -> pa.Table:
        with self._explained():
            return self.file.query(statement)

    def frame(self, statement: Select[Any]) -> pd.DataFrame:
        """The rows, with pandas' nullable types only in whole-number columns that have gaps."""
        rows = self.arrow(statement)
        frame = rows.to_pandas()
        for name in rows.column_names:
            if rows[name].null_count and rows[name].type in _NULLABLE:
                frame[name] = rows[name].to_pandas(types_mapper=_NULLABLE.get)
        return frame

    @cached_property
    def gene_index(self) -> GeneIndex:
        return GeneIndex(
            self.arrow(select(t.genes)),
            self.arrow(select(t.gene_aliases)),
            self.arrow(select(t.orthologs).where(t.orthologs.c.one_to_one)),
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except NewerFormatError as error:
            raise AtlasError(f"{self.path} {error}. Upgrade regatlas to read it.") from error
        except FormatError as error:
            raise AtlasError(f"{self.path} {error}. Copy or build it again.") from error
