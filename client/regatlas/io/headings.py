"""Headings that name an identifier or an annotation, and so neither a sample nor a gene."""

import re


def _heading(words: str) -> re.Pattern[str]:
    """Matches any of the words, in any case, with anything but letters and digits for ``_``."""
    choices = "|".join(words.split()).replace("_", r"[\W_]*")
    return re.compile(rf"[\W_]*(?:{choices})\W*", re.IGNORECASE)


_GENE_IDS = r".*entrez.* ncbi(_gene)?(_id)? gene_ids? ensembl(_gene)?(_ids?)? eg_id"
_GENES = rf"{_GENE_IDS} genes? (gene|hugo|hgnc|mgi)?_symbols? gene_names? features?(_id|_name)?"
_CELLS = r"cells?(_id|_name|_barcode)?s? barcodes? samples?(_id|_name)?"
_EITHER = r"id names? index row(_names?)? unnamed_0"

GENE_ID = _heading(_GENE_IDS)
GENE = _heading(_GENES)
CELL = _heading(_CELLS)
NAMES = _heading(f"{_GENES} {_CELLS} {_EITHER}")
GENE_ANNOTATION = _heading(
    rf"""{_GENES} {_CELLS} {_EITHER} description .*length (hgnc|mgi|tax|transcript|probe)_id
    (gene|transcript|exon|exonic|effective|eff|feature)?_(length|len|width|size)(_bp|_kb)?
    (gene|tx|chrom)?_(start|end|stop)(_position|_pos|_bp)? chr chrom chromosome(_name)? seqnames?
    strand position tss (percent(age)?_(gene)?_)?gc(_content|_percent)? (gene)?_(bio)?_type
    base_mean mean average log2?_(fc|fold_change) p_val(ue)? p_adj fdr n_cells(_by_counts)?
    row_(sums?|means?|vars?) (total|mean)_(counts?|expr(ession)?) (coding|exonic|cds)_bp n_exons?
    vst\.\S+ dispersions?(_norm)? highly_variable"""
)
CELL_ANNOTATION = _heading(
    rf"""{_CELLS} {_EITHER} (seurat|assigned)?_clusters?(_id)? leiden louvain cell_type labels?
    (batch|donor|patient|plate|replicate|group|condition)(_id)? stage age day sex time(_point)?
    pseudotime orig_ident n_(counts?|features?|genes?|umis?)(_rna|_by_counts)? total_counts
    (percent|pct)(_counts)?_(mt|mito|ribo) (x_)?(umap|t_sne)_[123] n_(count|feature)_.+ percent.+
    .*snn_res_[\d.]+ res_\d\.\d+ .+_scores? (log1p|total_counts|pct_counts)_.+ size_factors?
    lib(rary)?_size row_sums? (leiden|louvain)_.+ .*doublet.*"""
)
LOG_FOLD_CHANGE = _heading(r"(avg|mean|summary)?_log2?_(fc|fold_changes?) avg_diff")
# Spreadsheet totals, and the reads that HTSeq and STAR could not give to a gene.
TOTAL = _heading(
    """(grand)?_totals? sum no_feature ambiguous too_low_aqual not_aligned alignment_not_unique
    n_unmapped n_multimapping n_nofeature n_ambiguous"""
)


def plain_heading(name: object) -> str:
    """``cell_type`` for ``Cell type``."""
    return "_".join(str(name).casefold().split())


def is_word(name: str) -> bool:
    """True for ``coding_bp`` or ``rowSums``; false for a barcode or a name with a number."""
    return bool(re.search("[a-z]{2}", name)) and not re.search(r"\d|[ACGTacgt]{8}", name)
