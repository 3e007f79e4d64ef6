"""The atlas as users hold it. Each kind of query is in a file of its own."""

from pathlib import Path
from typing import Any

from regatlas.arguments.documentation import documented
from regatlas.atlas.cell_types import InferredCellTypes
from regatlas.atlas.connection import Connection
from regatlas.atlas.description import describe_in_html
from regatlas.atlas.regulons import RegulonQueries


class Atlas(RegulonQueries, InferredCellTypes):
    """One atlas file, seen through one of its collections. Get it from ``open_atlas``."""

    def __init__(self, file: Path | Connection, collection: str | None = None) -> None:
        super().__init__(file if isinstance(file, Connection) else Connection(file), collection)

    @documented('ra.open_atlas().with_collection("normals")')
    def with_collection(self, collection: str) -> "Atlas":
        """The same file, seen through another collection.

        Parameters
        ----------
        collection
            One of the names that ``collections`` lists.
        """
        return self if collection == self.collection else Atlas(self._connection, collection)

    def __repr__(self) -> str:
        tissues = ", ".join(self.tissues()["tissue"]) or "none"
        return f"<Atlas {self.path.name}, collection {self.collection}; tissues: {tissues}>"

    def _repr_html_(self) -> str:
        return describe_in_html(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Atlas, (self.path, self.collection or None)
