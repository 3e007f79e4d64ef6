"""The rules that turn scores into names, on a small tree."""

import numpy as np
import pandas as pd
import pytest

from regatlas.atlas.hierarchy import Hierarchy
from regatlas.cell_types.methods.evidence import TypeEvidence
from regatlas.cell_types.methods.naming import Namer
from regatlas.cell_types.methods.tissue_fit import tissue_fits

TREE = Hierarchy(
    pd.DataFrame(
        [
            ("epithelial", None, "lineage", "all"),
            ("duct", "epithelial", "major", "pancreas"),
            ("bile duct", "epithelial", "major", "liver"),
            ("rare", "epithelial", "major", "pancreas"),
            ("fibroblast", None, "major", "all"),
            ("stellate", "fibroblast", "subtype", "liver"),
            ("T", None, "major", "all;blood"),
            ("CD4", "T", "subtype", "all;blood"),
            ("naive CD4", "CD4", "subtype", "all;blood"),
            ("memory CD4", "CD4", "subtype", "all;blood"),
            ("CD8", "T", "subtype", "all;blood"),
        ],
        columns=["cell_type", "parent", "level", "tissues"],
    ).assign(synonyms="")
)
WITH_PROFILES = ["duct", "bile duct", "fibroblast", "stellate", "naive CD4", "memory CD4", "CD8"]


def evidence(scores, shown=None):
    """``shown`` gives the share of the defining genes of each type that has any."""
    scores = pd.DataFrame(scores).reindex(columns=WITH_PROFILES).fillna(0.0)
    shares = pd.DataFrame([shown or {}] * len(scores), dtype=float)
    arrays = (it.reindex(columns=TREE.names, fill_value=-np.inf) for it in (scores, shares))
    return TypeEvidence(TREE, *(it.to_numpy() for it in arrays))


def name(scores, tissues=(), shown=None, **options):
    shown = {"duct": 0.8, "bile duct": 0.8, "T": 0.8} | (shown or {})
    return Namer(evidence([scores], shown), tissues, **options).name(0)


@pytest.mark.parametrize(
    ("scores", "cell_type", "confidence"),
    [
        ({"duct": 0.7, "bile duct": 0.5}, "duct", "high"),
        ({"duct": 0.7, "bile duct": 0.63}, "duct", "medium"),
        ({"duct": 0.7, "bile duct": 0.67}, "duct", "low"),
        ({"duct": 0.7, "bile duct": 0.69}, "epithelial", "low"),
        ({"duct": 0.35, "bile duct": 0.28}, "duct", "medium"),
        ({"duct": 0.25}, "duct", "low"),
        ({"duct": 0.7, "CD8": 0.69}, "unknown", "none"),
    ],
)
def test_weaker_evidence_gives_broader_and_less_sure_names(scores, cell_type, confidence):
    found = name(scores)
    assert (found.cell_type, found.confidence) == (cell_type, confidence)


def test_the_tissue_settles_a_close_call_but_not_a_clear_one():
    assert name({"duct": 0.7, "bile duct": 0.65}, ["liver"]).cell_type == "bile duct"
    assert name({"duct": 0.8, "bile duct": 0.5}, ["liver"]).cell_type == "duct"


@pytest.mark.parametrize(
    ("score", "share", "of_lineage", "cell_type", "confidence"),
    [
        (0.8, 0.6, 0.8, "duct", "medium"),
        (0.8, 0.4, 0.8, "duct", "low"),
        (0.8, 0.3, 0.8, "epithelial", "low"),
        (0.8, 0.3, 0.1, "unknown", "none"),
        (0.3, 0.4, 0.8, "epithelial", "low"),
        (0.8, np.nan, 0.8, "duct", "medium"),
        (0.25, np.nan, 0.1, "unknown", "none"),
    ],
)
def test_a_name_needs_its_defining_genes(score, share, of_lineage, cell_type, confidence):
    shown = {"duct": share, "bile duct": 0, "T": 0, "epithelial": of_lineage}
    found = name({"duct": score}, shown=shown)
    assert (found.cell_type, found.confidence) == (cell_type, confidence)


def test_without_its_defining_genes_a_fair_score_needs_a_wide_lead():
    unmeasured = dict.fromkeys(["duct", "bile duct", "T"], np.nan)
    found = [name({"duct": 0.4, "bile duct": it}, shown=unmeasured) for it in (0.1, 0.3)]
    assert [each.cell_type for each in found] == ["duct", "epithelial"]


def test_defining_genes_settle_a_close_call_but_not_a_clear_one():
    assert name({"duct": 0.7, "bile duct": 0.65}, shown={"duct": 0.4}).cell_type == "bile duct"
    assert name({"duct": 0.8, "bile duct": 0.5}, shown={"duct": 0.4}).cell_type == "duct"
    close = {"naive CD4": 0.8, "memory CD4": 0.78}
    assert name(close, shown={"naive CD4": 0.4, "memory CD4": 0.9}).subtype == "memory CD4"


def test_a_type_without_a_profile_must_outdo_the_defining_genes_of_the_nearest():
    found = name({"duct": 0.6}, shown={"rare": 0.9, "duct": 0.3})
    assert (found.cell_type, found.confidence) == ("rare", "medium")
    assert (found.evidence, found.runner_up) == ("markers", "duct")
    found = name({"duct": 0.6}, shown={"rare": 0.9})
    assert (found.cell_type, found.confidence) == ("duct", "high")


def test_where_no_profile_is_near_nearly_all_defining_genes_are_needed():
    nothing = {"duct": 0, "bile duct": 0, "T": 0, "epithelial": 0}
    names = [name({"duct": 0.12}, shown=nothing | {"rare": it}).cell_type for it in (0.8, 1)]
    assert names == ["unknown", "rare"]


def test_measured_subtypes_do_not_speak_against_unmeasured_ones():
    of_t = TREE.names.get_loc("T")
    assert evidence([{}], {"CD4": 0.1, "CD8": 0.2}).shares[0, of_t] == 0.2
    assert np.isnan(evidence([{}], {"CD4": 0.1, "CD8": np.nan}).shares[0, of_t])
    assert np.isnan(evidence([{}], {"T": np.nan, "CD4": 0.1}).shares[0, of_t])


def test_a_subtype_goes_only_as_deep_as_one_branch_leads():
    assert name({"naive CD4": 0.8, "memory CD4": 0.7, "CD8": 0.6}).subtype == "naive CD4"
    assert name({"naive CD4": 0.8, "memory CD4": 0.8, "CD8": 0.6}).subtype == "CD4"
    assert name({"naive CD4": 0.8, "CD8": 0.8}).subtype == ""


def test_one_organs_subtype_needs_that_organ_or_a_clear_lead():
    scores = {"fibroblast": 0.6, "stellate": 0.62}
    subtypes = [name(scores, tissues).subtype for tissues in (["liver"], ["pancreas"], [])]
    assert subtypes == ["stellate", "", ""]
    assert name({"fibroblast": 0.5, "stellate": 0.7}).subtype == "stellate"


def test_random_groups_are_not_trusted():
    assert name({"duct": 0.8}, are_mixtures=True).confidence == "low"
    assert name({"duct": 0.8, "bile duct": 0.7}, are_mixtures=True).cell_type == "epithelial"


def test_a_foreign_tissue_lowers_the_confidence_but_withdraws_no_name():
    found = name({"duct": 0.35}, ["liver"], {"duct": 0.5, "bile duct": 0, "T": 0})
    assert (found.cell_type, found.confidence) == ("duct", "low")


def test_a_tissue_guessed_from_one_type_is_no_evidence_for_that_type():
    shown = {"duct": 0.8, "bile duct": 0.8, "fibroblast": 0.8}
    close, stellate = {"bile duct": 0.7, "duct": 0.69}, {"stellate": 0.8}
    alone = Namer.guessing_tissues(evidence([close], shown), np.ones(1))
    assert alone.name(0).cell_type == "epithelial"
    in_company = Namer.guessing_tissues(evidence([close, stellate], shown), np.ones(2))
    assert in_company.name(0).cell_type == "bile duct"


@pytest.mark.parametrize(("of_major", "cell_type"), [(0.6, "T"), (0.3, "duct")])
def test_a_subtype_without_profiles_speaks_for_its_major_type(of_major, cell_type):
    scores = pd.DataFrame([{"duct": 0.5, "CD8": 0.3}]).reindex(columns=TREE.names)
    shares = pd.DataFrame([{"duct": 0.5, "T": of_major, "CD4": 1.0}]).reindex(columns=TREE.names)
    found = TypeEvidence(TREE, *(each.fillna(-np.inf).to_numpy() for each in (scores, shares)))
    assert Namer(found, []).name(0).cell_type == cell_type


def test_a_tissue_fits_by_its_own_types_and_misfits_by_anothers():
    found = evidence([{"duct": 0.8}, {"fibroblast": 0.8}])
    fits = tissue_fits(found, np.array([100, 100]), ["pancreas", "skin", "blood"])
    assert fits.tolist() == pytest.approx(np.sqrt([1 * 0.5, 0.02 * 0.5, 0.02 * 0.02]))
