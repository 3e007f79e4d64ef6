"""The tables of a comparison: its TFs, their programmes, and the change of mix."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd
from scipy import sparse

from regatlas.activity.presence import ABSENT
from regatlas.comparison.methods.programmes import find_programmes
from regatlas.comparison.own_expression import OwnExpression
from regatlas.comparison.question import contrast_columns
from regatlas.comparison.study import Comparison, Study
from regatlas.numeric.arrays import FloatArray
from regatlas.results.comparison import COMPARE
from regatlas.stats.labels import crossed, group_means
from regatlas.stats.regression import UntestableError

CALLS = np.array(["none", "activated", "inactivated"], object)
# Related regulons rise alike, so the evidence that is a TF's own decides who leads. Its support is
# its effect, halved if its own mRNA does not move with it, and cut for a less certain regulon.
WITHOUT_OWN_MRNA = 0.5
OF_GRADE = {"C": 0.75, "D": 0.5}
GENES_NAMED = 10  # for each programme: enough to recognise it by
_CONTRASTS_AT_ONCE = 256  # Each holds a number for every gene.


def tf_tables(study: Study, comparisons: list[Comparison]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each TF and contrast, and one for each programme."""
    own, grades = OwnExpression.of(study), study.scoring.grades.to_numpy()
    tables, programmes = [], []
    for each, gene_effects in zip(comparisons, _gene_effects(study, comparisons), strict=True):
        table = _tests(study, each).join(own.tests(each)).assign(grade=grades)
        support = _support(table, study.question.alpha)
        programmes += _mark_programmes(study, each, table, gene_effects, support)
        keys = [-table["statistic"].abs(), table["pvalue"]]
        if not study.question.paper:
            keys += [table["presence"] == ABSENT, -support, table["role"] != "leader"]
        tables.append(table.iloc[np.lexsort(keys)])
    table = pd.concat(tables, ignore_index=True)
    contrast, declared = contrast_columns(table), COMPARE.columns("table")
    place = declared.index("reference") + 1
    table = table[[*declared[:place], *contrast[2:], *declared[place:]]]
    return table, pd.DataFrame(programmes, columns=[*COMPARE.columns("programmes"), *contrast[2:]])


def mix_table(study: Study) -> pd.DataFrame | None:
    """Each type's share of each side, tested with the comparison's own replicates.

    A sample's shares are tested as asin(sqrt(share)), whose variance does not depend on the share.
    """
    tables = []
    for sides in study.contrasts:
        present, types = np.unique(study.like.codes[sides.members], return_inverse=True)
        if len(present) < 2:
            continue
        with suppress(UntestableError):
            each = study.designed(sides)
            is_type = np.eye(len(present))[types]
            unit = each.unit if study.question.sample is not None else crossed(sides.level)
            shares = group_means(unit, each.contrast.weight) @ is_type
            tests = changes = each.design.test(is_type)
            if study.question.sample is not None:
                tests = each.design.test(np.arcsin(np.sqrt(np.minimum(shares, 1)))[unit])
            of_side = np.full((2, len(present)), np.nan)
            if not sides.is_trend:
                of_side = group_means(sides.level[np.unique(unit, return_index=True)[1]]) @ shares
            columns = {
                "cell_type": [study.like.names[code] for code in present],
                "share_group": of_side[1],
                "share_reference": of_side[0],
                "effect": changes.effect,
                "statistic": tests.statistic,
                "pvalue": tests.pvalue,
                "padj": study.adjusted(tests.pvalue),
            }
            tables.append(pd.DataFrame(columns | sides.names).sort_values("pvalue", kind="stable"))
    return pd.concat(tables, ignore_index=True) if tables else None


def gene_effect_table(study: Study, comparisons: list[Comparison]) -> pd.DataFrame:
    """Genes × the first contrasts: the effect on the z-score, by which a report ranks targets."""
    effects = np.array(list(_gene_effects(study, comparisons[:_CONTRASTS_AT_ONCE])), np.float32)
    return pd.DataFrame(effects.T).add_prefix("contrast_").assign(gene=study.genes)


def _tests(study: Study, each: Comparison) -> pd.DataFrame:
    tests, question = study.test(each), study.question
    padj, (low, high) = study.adjusted(tests.pvalue), tests.interval(question.alpha)
    # The p that one more TF would need to be called.
    rank = 1 + (padj < question.alpha).sum() if question.correction == "bh" else 1
    detectable = tests.detectable(question.alpha * min(rank / len(padj), 1))
    return pd.DataFrame(
        {
            "tf": study.tfs,
            "effect": tests.effect,
            "statistic": tests.statistic,
            "pvalue": tests.pvalue,
            "padj": padj,
            "call": CALLS[study.calls(each, tests)],
            **each.names,
            "replicates": each.design.kind,
            "n_group": each.design.sizes[1],
            "n_reference": each.design.sizes[0],
            "ci_low": low,
            "ci_high": high,
            "detectable": np.maximum(detectable, study.least_effect(each)),
            "presence": study.presence(each, tests.effect),
        }
    )


def _support(table: pd.DataFrame, alpha: float) -> FloatArray:
    """Zero for a TF that is not called."""
    follows = (table["expression_effect"] * table["effect"] > 0) & (
        table["expression_pvalue"] < alpha
    )
    trust = np.where(follows, 1, WITHOUT_OWN_MRNA) * table["grade"].map(OF_GRADE).fillna(1)
    return np.where(table["call"] == "none", 0, table["effect"].abs() * trust)


def _gene_effects(study: Study, comparisons: list[Comparison]) -> Iterator[FloatArray]:
    """For each contrast, the effect on every gene's z-score."""
    for start in range(0, len(comparisons), _CONTRASTS_AT_ONCE):
        rows = [
            sparse.csr_matrix(
                (each.design.effect_weights, each.rows, [0, len(each.rows)]),
                (1, len(study.activity)),
            )
            for each in comparisons[start : start + _CONTRASTS_AT_ONCE]
        ]
        yield from study.tested.z_effects(sparse.vstack(rows, format="csr"))


def _mark_programmes(
    study: Study,
    each: Comparison,
    table: pd.DataFrame,
    gene_effects: FloatArray,
    support: FloatArray,
) -> list[dict[str, object]]:
    """Give the table each TF's ``programme`` and ``role``, and describe each programme."""
    called = np.flatnonzero(support)
    programme, role = np.zeros(len(table), np.int64), np.full(len(table), "", object)
    found = find_programmes(study.weights[called], gene_effects, support[called])
    rows = []
    for number, own in enumerate(found, 1):
        leaders, followers = called[own.leaders], called[own.followers]
        programme[leaders], role[leaders] = number, "leader"
        programme[followers], role[followers] = number, "follower"
        about = {
            "programme": number,
            "call": table["call"].iloc[leaders[0]],
            "leaders": ", ".join(study.tfs[leaders]),
            "followers": len(followers),
            "genes": ", ".join(study.genes[own.genes[:GENES_NAMED]]),
            "effect": table["effect"].iloc[leaders[0]],
        }
        rows.append(about | each.names)
    table["programme"], table["role"] = programme, role
    return rows
