"""Which species a list of gene names belongs to."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regatlas.errors import InputError
from regatlas.numeric.arrays import BoolArray

Species = Literal["human", "mouse"]
SPECIES: tuple[Species, ...] = get_args(Species)

# Upper-case names that only other species' annotations have: Ensembl ids, then zebrafish, rat,
# fly, worm, thale cress and yeast.
_FOREIGN = (
    r"^(ENS[A-Z]{3,4}G\d{11}|SI:|ZGC:|RGD\d{7}|AABR\d{8}|FBGN\d|CG\d{4,5}$|WBGENE\d|AT\dG\d{5}"
    r"|Y[A-P][LR]\d{3}[WC])"
)
# C1orf112, and the clones that older annotations name genes after.
_HUMAN_LOWER_CASE = r"^(C[\dXY]+orf|XX[a-z]{3}-|LA16c-)"

# A sign of a species needs so many names, or fewer in a very short list, and a share of a long one.
_FEWEST_NAMES = 3
_STRAY_SHARE = 0.005  # Transgenes, and names that have passed to another gene, stay below this.
_TWIN_SHARE = 0.02  # A xenograft lists most genes twice. A slip of the case affects far fewer.
_SECOND_SPECIES_SHARE = 0.1  # Below this, the other species' names are taken for such strays.
_CLEAR_LEAD = 3  # One species must have so many times the other's genes of its own.


def foreign_names(names: pa.Array) -> list[str]:
    """The names that show a list to be of a species other than human and mouse, if it is."""
    foreign = names.filter(pc.match_substring_regex(names, _FOREIGN))
    foreign = foreign.filter(pc.invert(pc.starts_with(foreign, "ENSMUSG")))
    enough = len(foreign) >= max(min(_FEWEST_NAMES, len(names) / 2), _STRAY_SHARE * len(names))
    return foreign.to_pylist() if enough else []


def in_mouse_case(names: Sequence[str]) -> BoolArray:
    """Mouse symbols mix upper and lower case, as human ones do only in a few set forms."""
    text = pc.replace_substring_regex(pa.array(names, pa.string()), _HUMAN_LOWER_CASE, "A")
    return ~pc.or_(pc.ascii_is_upper(text), pc.ascii_is_lower(text)).to_numpy(zero_copy_only=False)


def count_twins(keys: pa.Array, mouse_case: BoolArray, known: BoolArray) -> int:
    """How many genes are listed in both species' case, as ACTB and Actb; 0 for a mere few."""
    twins = pc.is_in(keys.filter(mouse_case & known), keys.filter(~mouse_case)).true_count
    return twins if twins >= max(_FEWEST_NAMES, _TWIN_SHARE * known.sum()) else 0


def vote(known: BoolArray, only_in: BoolArray, mouse_case: BoolArray, twins: int) -> Species:
    """Decide by the genes that only one species has and, if those are too few, by letter case.

    ``known`` and ``only_in`` are species × names. Case comes second because mouse symbols are
    often upper-cased.
    """
    only, n_names = only_in.sum(axis=1), known.any(axis=0).sum()
    fewer, more = np.argsort(only)
    enough = max(min(_FEWEST_NAMES, n_names / 3), _STRAY_SHARE * n_names, 1)
    if not twins and only[more] >= max(enough, _CLEAR_LEAD * only[fewer]):
        return SPECIES[more]
    if twins or only[fewer] >= max(_FEWEST_NAMES, _SECOND_SPECIES_SHARE * n_names):
        human, mouse = only + twins
        raise InputError(
            f"The gene names are of two species: at least {human:,} are human and {mouse:,} are "
            "mouse. Choose one with --species (species= in Python)."
        )
    return "mouse" if (known[1] & mouse_case).sum() > (known[0] & ~mouse_case).sum() else "human"
