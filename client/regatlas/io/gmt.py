"""GMT files: each line has the name of a set of genes, a description, and the genes."""

import re
from pathlib import Path

import pandas as pd

from regatlas.atlas import open_atlas
from regatlas.errors import InputError
from regatlas.io.dialect import split
from regatlas.io.files import FilePath, readable
from regatlas.io.lines import numbered_lines
from regatlas.io.numbers import MISSING
from regatlas.notes import note


def is_gmt(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(".gmt")


def read_gmt(path: FilePath) -> pd.DataFrame:
    """One row per ``gene_set`` and ``gene``, in the file's order."""
    sets: list[list[str]] = []
    with readable(path) as path:
        for number, text in numbered_lines(path):
            fields = split(text, "\t")
            if not any(fields) or text.startswith("#"):
                continue
            if len(fields) < 2 or not fields[0]:
                raise InputError(
                    f"Line {number:,} of {path.name} ({text[:40]!r}) is not in GMT format: "
                    "a name, a description and the genes, separated by tabs."
                )
            sets.append(fields)
    start = 2
    if _lacks_descriptions(sets):
        note(f"{path.name} has no descriptions: its second column is taken for genes.")
        start = 1
    pairs = [(fields[0], gene) for fields in sets for gene in fields[start:] if gene]
    if not pairs:
        raise InputError(f"{path.name} holds no gene set. Export or download it again.")
    return pd.DataFrame(pairs, columns=["gene_set", "gene"]).drop_duplicates(ignore_index=True)


def _lacks_descriptions(sets: list[list[str]]) -> bool:
    """Are most second fields genes, written as the genes after them are?

    A description may be a count that is also an Entrez id, or the TF that the set is named after.
    """
    if all(fields[1] in re.split(r"[\s_(]", fields[0]) for fields in sets):
        return False
    possible = [
        second
        for _, second, *rest in sets
        if second not in MISSING
        and not re.search(r"[\s/]", second)
        and all(_form(second) == _form(third) for third in rest[:1] if third)
    ]
    if 2 * len(possible) <= len(sets):
        return False
    listed = {gene for fields in sets for gene in fields[2:]}
    known = open_atlas().gene_index.recognised(possible)
    return 2 * sum(known | [name in listed for name in possible]) > len(sets)


def _form(name: str) -> tuple[bool, bool]:
    return name.isdigit(), name.islower()
