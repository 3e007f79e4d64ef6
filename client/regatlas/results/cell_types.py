"""The results that name and describe clusters."""

from regatlas.results.quality import PREPROCESS
from regatlas.results.records import ResultType

ANNOTATE = ResultType(
    "annotate",
    {
        "clusters": (
            "cluster cell_type n_cells score markers runner_up runner_up_score runner_up_markers "
            "subtype confidence subtype_confidence evidence mixed_with"
        ),
        "subtype_marks": "*",
    },
    made_from=(PREPROCESS,),
    reads_labels=("clusters",),
    writes_labels="cell_type",
)
ENRICH = ResultType(
    "enrich",
    {
        "gene_sets": (
            "cluster gene_set overlap query_size set_size background_size pvalue padj genes"
        )
    },
    made_from=(PREPROCESS,),
    reads_labels=("clusters",),
)
VALIDATE_MARKERS = ResultType(
    "validate_markers",
    {
        "types": "cell_type clusters n_cells auc markers",
        "scores": "cell_type cell rho score member",
        "curves": "cell_type false_positive_rate true_positive_rate",
    },
    made_from=(PREPROCESS,),
    reads_labels=("clusters",),
)
SUGGEST_TISSUE = ResultType(
    "suggest_tissue",
    {"table": "group tissue fit tfs suggested"},
    made_from=(PREPROCESS,),
    reads_labels=("by",),
)
