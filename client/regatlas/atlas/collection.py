"""The collections of an atlas file, and the one of them that queries are about."""

import json
from functools import cached_property
from typing import Any

import pandas as pd
from sqlalchemy import Select, Table, select

from regatlas.arguments import check_choice
from regatlas.arguments.documentation import documented
from regatlas.atlas.connection import Connection
from regatlas.atlas.tissue_names import find_tissue
from regatlas.genes import GeneIndex, Species
from regatlas_schema import tables as t


class CollectionQueries:
    def __init__(self, connection: Connection, collection: str | None = None) -> None:
        self._connection = connection
        self.path = connection.path
        known = self.collections().set_index("collection")
        if collection is not None:
            collection = find_tissue(collection, known.index) or collection
            check_choice("collection", collection, known.index)
        self.collection: str = next(iter(known.index), "") if collection is None else collection
        self.species: Species = known["species"].get(self.collection, "human")
        self.parameters: dict[str, Any] = json.loads(known["parameters"].get(self.collection, "{}"))

    @property
    def gene_index(self) -> GeneIndex:
        """Resolves gene names, and maps genes between the species."""
        return self._connection.gene_index

    @cached_property
    def identity(self) -> dict[str, str]:
        """What a result records in order to name this atlas."""
        about = self._connection.arrow(select(t.about)).to_pylist()[0]
        return {"atlas": self.path.name, "collection": self.collection} | {
            key: str(value) for key, value in about.items()
        }

    @documented("ra.open_atlas().collections()")
    def collections(self) -> pd.DataFrame:
        """The networks in the file, the default one first."""
        columns = t.collections.c["collection", "species", "kind", "description", "parameters"]
        return self._connection.frame(select(*columns).order_by(t.collections.c.position))

    @documented('ra.open_atlas().has_regulons_of(ra.open_atlas().identity["content_hash"])')
    def has_regulons_of(self, content_hash: str) -> bool:
        """Whether this collection is the one that an atlas, perhaps an earlier one, had.

        Parameters
        ----------
        content_hash
            That atlas's, as a result records it.
        """
        earlier = self._connection.frame(self._rows(t.collections))["unchanged_since"]
        return content_hash in (self.identity["content_hash"], *earlier.dropna())

    def _rows(self, table: Table) -> Select[Any]:
        """This collection's rows of a table."""
        columns = (column for column in table.columns if column.name != "collection")
        return select(*columns).where(table.c.collection == self.collection)
