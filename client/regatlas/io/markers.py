"""A user's own markers: a table of cell types and their genes, or a GMT file."""

from pathlib import Path

import pandas as pd

from regatlas.io.gmt import is_gmt, read_gmt
from regatlas.io.headings import plain_heading
from regatlas.io.tables import read_table
from regatlas.notes import note

# Other headings of a marker table's two columns, as scType, PanglaoDB and CellMarker have them.
_MARKER_HEADINGS = {
    "cell_type": ("cellname", "cell_name", "celltype", "cell.type"),
    "gene": (
        "genesymbolmore1",
        "official_gene_symbol",
        "gene_symbol",
        "symbol",
        "genes",
        "marker",
        "markers",
    ),
}


def read_markers(path: Path, tissue: str | None = None) -> pd.DataFrame:
    """A table of cell types and their genes, or a GMT file or scType's workbook as one.

    Of scType's workbook, only this ``tissue`` and the immune system are kept, if it has the tissue.
    """
    if is_gmt(path):
        return read_gmt(path).rename(columns={"gene_set": "cell_type"})
    table = read_table(path)
    plain = table.columns.map(plain_heading)
    table = table.set_axis(plain.where(~plain.duplicated(keep=False), table.columns), axis=1)
    if tissue is not None and "tissuetype" in table:
        tissues = table["tissuetype"].map(plain_heading)
        if (tissues == plain_heading(tissue)).any():
            table = table[tissues.isin([plain_heading(tissue), "immune_system"])]
    if "genesymbolmore2" in table and table["genesymbolmore2"].ne("").any():
        note(f"The genes that {path.name} lists as absent from a cell type are not used.")
    for usual, others in _MARKER_HEADINGS.items():
        if usual not in table:
            table = table.rename(columns={next((k for k in others if k in table), usual): usual})
    if "gene" in table:  # A cell may hold a whole list.
        table = table.assign(gene=table["gene"].str.split(r"\s*[,;]\s*")).explode("gene")
    return table
