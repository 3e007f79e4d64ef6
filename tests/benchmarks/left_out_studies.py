"""Names each reference study's profiles, as if they were clusters, from the other studies.

    python tests/benchmarks/left_out_studies.py

Each profile is named twice more: with the profiles of its true major type hidden, as for a type
that has only defining genes; and with those genes hidden too, as for a type that the atlas lacks.
"""

import sys
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd

import regatlas as ra
from measuring import quieten
from regatlas.atlas.cell_types import ReferenceProfiles
from regatlas.cell_types.known_types import known_types
from regatlas.cell_types.methods.naming import Namer
from regatlas.cell_types.methods.tissue_fit import likely_tissues
from regatlas.cell_types.type_profiles import type_profiles_for

sys.path.append(str(Path(__file__).parents[1]))
from published_types import is_right, is_within

# The Human Protein Atlas averages the cells of these studies, so it is no independent witness.
POOLED = "Karlsson 2021"
POOLED_FROM = {
    "Wang 2019": "small intestine",
    "MacParland 2018": "liver",
    "Guo 2018": "testis",
    "Henry 2018": "prostate",
    "Vento-Tormo 2018": "placenta",
    "Sole-Boldo 2020": "skin",
}
# Their results were not looked at while the rules for defining genes were chosen.
HELD_OUT = {"Han 2018", "Karlsson 2021", "Kinchen 2018", "Madissoon 2019"}


def other_studies(profiles, study):
    about = profiles.about
    shared = (about["study"] == POOLED) & (about["tissue"] == POOLED_FROM.get(study, ""))
    shared |= about["study"].isin(POOLED_FROM) & (study == POOLED)
    kept = ((about["study"] != study) & ~shared).to_numpy()
    return ReferenceProfiles(about[kept], profiles.gene_ids, profiles.levels[kept])


def without_profiles(major, evidence):
    hidden = evidence.tree.names.isin(evidence.tree.within(major))
    return replace(evidence, own_scores=np.where(hidden, -np.inf, evidence.own_scores))


def without(major, evidence):
    hidden = evidence.tree.names.isin(evidence.tree.within(major))
    shares = np.where(hidden, -np.inf, evidence.own_shares)
    return replace(without_profiles(major, evidence), own_shares=shares)


def outcome(tree, true_type, name):
    if is_right(true_type, name):
        return "right"
    if name == "unknown":
        return name
    if is_within(true_type, name):
        return "its lineage"
    parent = tree.parent(tree.major(true_type))
    return "a sister type" if parent and is_within(name, parent) else "a stranger"


def name_file(reference, levels, rows):
    tree, sizes = reference.tree, np.ones(len(rows))
    evidence = reference.evidence(np.expm1(levels), sizes)
    likely = likely_tissues(evidence, sizes)
    unaided = Namer.guessing_tissues(evidence, sizes)
    for cluster, row in enumerate(rows.itertuples()):
        major, tissues = tree.major(row.cell_type), tree.find_tissues(row.tissue or "")
        if major is None:
            continue
        case = (
            "has profiles" if reference.types.isin(tree.within(major)).any() else "has markers only"
        )
        found = [
            (case, Namer(evidence, tissues).name(cluster)),
            (f"{case}; no tissue given", unaided.name(cluster)),
            (
                "has its profiles hidden",
                Namer(without_profiles(major, evidence), tissues).name(cluster),
            ),
            ("is hidden", Namer(without(major, evidence), tissues).name(cluster)),
        ]
        truth = {"true": row.cell_type, "label": row.label, "file": row.file, "study": row.study}
        tested = row.cell_type != major and reference.types.isin(tree.within(row.cell_type)).any()
        truth |= {"tissue": row.tissue, "likely": likely, "subtype_tested": tested}
        for how, name in found:
            yield asdict(name) | truth | {"the true type": how}


def name_all():
    atlas = ra.open_atlas()
    known, index, found = known_types(atlas, "human"), atlas.gene_index, []
    profiles = known.profiles
    genes = index.match(index.names(profiles.gene_ids), "human")
    for study, rows in profiles.about.groupby("study"):
        others = replace(known, profiles=other_studies(profiles, study))
        reference = type_profiles_for(genes, others)
        for _, of_file in rows.groupby("file"):
            found += name_file(reference, profiles.levels[of_file.index], of_file)
    table = pd.DataFrame(found)
    pairs = list(zip(table["true"], table["cell_type"], table["subtype"], strict=True))
    table["outcome"] = [outcome(atlas.hierarchy, true, name) for true, name, _ in pairs]
    table["subtype_right"] = [is_within(subtype, true) for true, _, subtype in pairs]
    table["subtype_fits"] = table["subtype_right"] | np.array(
        [is_within(it[0], it[2]) for it in pairs]
    )
    return table


def report(table):
    shares = pd.crosstab(table["the true type"], table["outcome"], normalize="index").round(3)
    print(shares.assign(profiles=table["the true type"].value_counts()).to_string(), end="\n\n")
    hidden = table[table["the true type"] == "is hidden"]
    print(pd.crosstab(hidden["outcome"], hidden["confidence"]), end="\n\n")
    usual = table[table["the true type"].isin(["has profiles", "has markers only"])]
    true_name = usual["outcome"].isin(["right", "its lineage"])
    print(true_name.groupby(usual["confidence"]).agg(["mean", "size"]).round(3), end="\n\n")
    files = usual.groupby("file").filter(lambda rows: rows["tissue"].nunique(dropna=False) == 1)
    files = files.drop_duplicates("file")
    found = [row.tissue in row.likely for row in files.itertuples()]
    print(f"Of {len(files)} files of one tissue, it is among the likely ones in {sum(found)};")
    print(f"in {(files['likely'].map(len) == 0).sum()} no tissue is likely.\n")
    tested = usual[usual["subtype_tested"]]
    print(f"Subtype right: {tested['subtype_right'].mean():.3f} of {len(tested)}")
    given = tested[tested["subtype"] != ""]
    print(given.groupby("subtype_confidence")["subtype_fits"].agg(["mean", "size"]).round(3))


if __name__ == "__main__":
    quieten()
    named = name_all()
    report(named)
    print("\nThe held-out studies alone:")
    report(named[named["study"].isin(HELD_OUT)])
