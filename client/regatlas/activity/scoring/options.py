"""The options of one scoring."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from regatlas.activity.scoring.reference import Reference
from regatlas.atlas.opening import Database
from regatlas.genes.species import Species
from regatlas.io.files import FilePath
from regatlas.io.network_import import NetworkInput
from regatlas.matrix.methods.scale import ScaleOption

MIN_COVERAGE = 5  # With fewer targets, one gene's noise decides a score.

Standardise = Literal["zscore", "centre"]


@dataclass(frozen=True)
class ScoreOptions:
    """``ra.score`` documents them. Steps that score on their way take those up to ``threads``."""

    tissue: str | None = None
    network: NetworkInput | None = None
    layer: str | None = None
    scale: ScaleOption = "auto"
    species: Species | None = None
    min_coverage: int = MIN_COVERAGE
    db: Database = None
    collection: str | None = None
    threads: int | None = None
    universe: Iterable[str] | None = None
    min_stability: float | None = None
    standardise: Standardise = "zscore"
    reference: Reference | FilePath | None = None
    own_symbols: bool = False
    scheduler: Any = None
