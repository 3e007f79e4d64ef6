"""What a file's name says: its kind, its sample, and which version of that sample's counts it is.

Pipelines and GEO build names from the same few words. Take those away, and the sample is left:
``GSM1_liver`` of ``GSM1_liver_barcodes.tsv.gz``, or ``liver`` of ``liver/outs/raw_matrix.h5``.
"""

import re
from functools import lru_cache
from pathlib import PurePath

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".tab")


def _any_word(words: str) -> re.Pattern[str]:
    """Finds any of the words between separators, in any case. A ``_`` is any separator."""
    choices = "|".join(words.split()).replace("_", "[-_. ]?")
    return re.compile(rf"(?<![^\W_])(?:{choices})(?![^\W_])", re.IGNORECASE)


GENE_LIST = _any_word("features? genes? (gene|feature)_(names?|ids?) symbols? var")
CELL_LIST = _any_word("barcodes? cells? cell_(names?|ids?) bc obs")
CELL_TABLE = _any_word("meta(_data)? annotations?")
ROW_LIST = _any_word("rows? row_names")
COLUMN_LIST = _any_word("cols? columns? col_names")

_RAW = _any_word("raw unfiltered")
_FILTERED = _any_word("filtered")
_PARTIAL = """cells_x_genes_(mature|nascent|ambiguous|cell|nucleus) cells_x_tcc (un)?spliced
    ambiguous velocyto sj probe_bc"""
_DERIVED = r"normali[sz]ed log_?norm(ali[sz]ed)? scaled tpm fpkm rpkm cpm uniqueandmult(_\w+)?"
_WITH_INTRONS = r"genefull(_ex\w+)?"
_PIPELINE_WORDS = _any_word(
    rf"""{_PARTIAL} {_DERIVED} {_WITH_INTRONS} cells_x_genes(_total)? (sample_)?(un)?filtered
    (sample_)?raw per_sample_outs outs? solo multi matrix matrices mtx mat sparse counts? umis? dge
    expression exprs? data quants? af_quant alevin all_genes binned_outputs square_\d+um rna gex
    (feature|gene)_bc features? genes? (gene|feature|cell|row|col)_(names?|ids?) names symbols?
    barcodes? cells? h5 var obs meta(_data)? annotations? rows? cols? columns?"""
)
_LAST_RESORTS = (_any_word(_PARTIAL), _any_word(_DERIVED))
_INTRONS = _any_word(_WITH_INTRONS)
_NOT_RNA = _any_word(
    """adt hto cmo prot(eins?)? antibod(y|ies) hashtags? atac peaks? motifs? chromvar activity
    crispr gdo vdj airr"""
)
_RNA = _any_word("(sc|sn|m)?rna(seq)? gex")
_ACCESSION = re.compile(r"GSM\d+")
_SUFFIXES = re.compile(
    r"(\.(csv|tsv|txt|tab|gct|xls[xm]|parquet|pq|mtx|h5\w*|hdf5|loom|zarr|rds|rda(ta)?|robj"
    r"|zip|tar|tgz|gz|bz2|xz|zst))+$",
    re.IGNORECASE,
)


def suffix(path: PurePath) -> str:
    """In lower case, and of the file inside if it is compressed: ``.csv`` for ``a.CSV.gz``."""
    last = path.suffix.lower()
    return PurePath(path.stem).suffix.lower() if last in COMPRESSIONS else last


def is_parquet(path: PurePath) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def words(path: PurePath) -> list[str]:
    """The words of a file's name, in lower case."""
    return re.findall(r"[^\W_]+", _SUFFIXES.sub("", path.name).lower())


@lru_cache(maxsize=10_000)  # Each file of a folder is compared with each matrix.
def sample_name(path: PurePath) -> str:
    """What a path's folders and name have besides the pipelines' words; perhaps nothing."""
    pieces = (
        piece.strip("-_. ")
        for part in path.parts
        for piece in _PIPELINE_WORDS.sub("/", _SUFFIXES.sub("", part)).split("/")
    )
    return "_".join(dict.fromkeys(filter(None, pieces)))


def accession(name: str) -> str | None:
    """GEO's accession of a sample, if the name has one."""
    found = _ACCESSION.search(name)
    return found[0] if found else None


def is_raw(path: PurePath) -> bool:
    """Has it every barcode, and not only the cells? The last word on that counts."""
    for part in reversed(path.parts):
        if _FILTERED.search(part) or _RAW.search(part):
            return not _FILTERED.search(part)
    return False


def is_not_rna(name: str) -> bool:
    return bool(_NOT_RNA.search(name)) and not _RNA.search(name)


def drawbacks(path: PurePath) -> tuple[bool, ...]:
    """Of one sample's matrices, the one with the least is read: all counts, of the cells only."""
    text = path.as_posix()
    return (
        *(bool(pattern.search(text)) for pattern in _LAST_RESORTS),
        is_raw(path),
        not _FILTERED.search(text),
        not _INTRONS.search(text),
        suffix(path) != ".h5",  # The same counts as the three files beside it, and faster.
    )
