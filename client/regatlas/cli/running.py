"""From a command's arguments to its cells, and from there to its result."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypedDict

import regatlas as ra
from regatlas.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    from anndata import AnnData


class MatrixOptions(TypedDict):
    """The options that every step takes, to be passed on with ``**``."""

    layer: str | None
    scale: Literal["auto", "counts", "linear", "log"]
    species: Literal["human", "mouse"] | None
    db: Path | None


def read_cells(
    cells: Sequence[Path],
    metadata: Path | None,
    db: Path | None,
    output: Path | None,
    *tables: Path | None,
    inputs: Sequence[Path | None] = (),
) -> "AnnData":
    """A command's cells, once it is known that its output and further tables can be written.

    They must replace none of the files that it reads, which include these other ``inputs``.
    """
    from regatlas.io.writing import TABLE_FORMATS, output_format, protect_inputs

    paths = [path for path in (output, *tables) if path]
    for number, path in enumerate(paths):
        if path.resolve() in [other.resolve() for other in paths[:number]]:
            raise InputError(f"Two results would go to {path}. Give each its own file.")
        output_format(path, (*TABLE_FORMATS, ".h5ad") if path is output else TABLE_FORMATS)
        protect_inputs(path, *cells, metadata, db, *inputs)
    return ra.read(cells, metadata=metadata, db=db)


def write_result(cells: "AnnData", table: "pd.DataFrame", output: Path | None) -> None:
    from regatlas.io.cell_writing import write_cells
    from regatlas.io.writing import write_table

    if output and output.suffix.lower() == ".h5ad":
        write_cells(cells, output)
    else:
        write_table(table, output)
