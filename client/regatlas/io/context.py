"""What the readers of cells are told, what they report, and how they pick the RNA of a file."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from regatlas.errors import InputError, examples, unknown
from regatlas.io.file_names import is_not_rna
from regatlas.io.orientation import GeneFinder

# Customary names of an assay of RNA, best first. SCT's counts are corrected for depth.
_RNA_ASSAYS = (
    "rna|gex|gene.?expression",
    "originalexp|spatial|xenium|vizgen|nanostring",
    "sct",
)


@dataclass
class ReadContext:
    """One call of ``read``. The readers add to ``assumed`` what the user should know."""

    finder: GeneFinder
    assay: str | None = None
    assumed: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    formats: set[str] = field(default_factory=set)

    def choose_assay(self, features: Mapping[str, Sequence[str]], path: Path) -> str:
        """The one asked for, or with a customary name for RNA, or else with the most genes."""
        if self.assay is not None and self.assay not in features:
            raise unknown(f"assay in {path.name} named", self.assay, features)
        chosen = self.assay or customary_assay(features)
        if chosen is None:
            possible = [name for name in features if not is_not_rna(name)]
            if not possible:
                raise InputError(
                    f"{path.name} has no RNA: its assays are {examples(features, 12) or 'none'}. "
                    "If one of them is RNA, name it with assay= in ra.read."
                )
            chosen = max(possible, key=lambda name: self.finder.recognised(features[name]).sum())
        others = [name for name in features if name != chosen]
        beside = f", not {examples(others, 12)}" if others else ""
        self.assumed.append(f"the assay is {chosen}{beside}")
        return chosen


def customary_assay(names: Collection[str]) -> str | None:
    """The name, if any, that is the usual one for RNA."""
    found = (n for usual in _RNA_ASSAYS for n in names if re.fullmatch(usual, n, re.IGNORECASE))
    return next(found, None)
