"""An expression table as cells x genes, gathered piece by piece into a sparse matrix."""

import pandas as pd
from anndata import AnnData
from scipy import sparse

from regatlas.errors import InputError
from regatlas.io import headings
from regatlas.io.annotations import storable_headings, typed
from regatlas.io.context import ReadContext
from regatlas.io.limits import check_memory
from regatlas.io.matrix_table import MatrixTable
from regatlas.io.numbers import compact


def table_cells(table: MatrixTable, context: ReadContext) -> AnnData:
    names, annotations, blocks, n_bytes = [], [], [], 0
    for piece in table.pieces():
        names.extend(piece.names)
        annotations.append(piece.annotations)
        blocks.append(compact(piece.values))
        n_bytes += blocks[-1].data.nbytes + blocks[-1].indices.nbytes
        check_memory(table.path.name, 2 * n_bytes)  # Joining the blocks copies them.
    matrix = sparse.vstack(blocks, format="csr")
    blocks.clear()
    rows = storable_headings(pd.concat(annotations).set_axis(names))
    rows = rows.loc[:, ~rows.columns.duplicated()]
    columns = pd.DataFrame(index=table.columns)
    if not table.genes_in_rows:
        context.assumed += table.assumed
        return AnnData(matrix, obs=typed(rows), var=columns)
    if cell_column := next(filter(headings.CELL.fullmatch, rows.columns), None):
        context.assumed.append("each row is one gene in one cell, and pairs not listed are 0")
        return _from_long(table, matrix, rows[cell_column])
    if len(columns) == 1 and rows.shape[1] and 2 * rows.index.nunique() <= len(rows):
        raise InputError(
            f"{table.path.name} lists its genes many times over. If each row is one gene in one "
            "cell, name the column of cells 'cell'."
        )
    _add_gene_ids(rows, table.names_heading)
    context.assumed += table.assumed
    return AnnData(matrix.T.tocsr(), obs=columns, var=rows)


def _add_gene_ids(genes: pd.DataFrame, names_heading: str) -> None:
    """Where ids stand beside symbols, ``gene_ids`` holds them."""
    if genes.columns.empty or "gene_ids" in genes:
        return
    columns = [(names_heading, genes.index.to_series()), *genes.items()]
    for heading, column in columns:
        pattern = r"ENS[A-Z]*G\d+.*" + (r"|\d+" if headings.GENE_ID.fullmatch(heading) else "")
        if column.str.fullmatch(pattern).mean() > 0.5:
            genes["gene_ids"] = column.to_numpy()
            return


def _from_long(table: MatrixTable, values: sparse.csr_matrix, cell_of: pd.Series) -> AnnData:
    """From rows of gene, cell and value, as UMI-tools writes them."""
    cell, cells = pd.factorize(cell_of.to_numpy())
    gene, genes = pd.factorize(cell_of.index.to_numpy())
    if values.shape[1] > 1 or pd.Index(cell * len(genes) + gene).has_duplicates:
        raise InputError(
            f"{table.path.name} has columns of genes and of cells ({cell_of.name}), but more than "
            "one value for a gene in a cell. Keep one column of values and one row for each pair."
        )
    matrix = sparse.csr_matrix((values.toarray().ravel(), (cell, gene)))
    matrix.eliminate_zeros()
    return AnnData(matrix, obs=pd.DataFrame(index=cells), var=pd.DataFrame(index=genes))
