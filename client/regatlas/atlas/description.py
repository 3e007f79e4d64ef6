"""An atlas described for a person."""

from html import escape
from textwrap import fill
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from regatlas.atlas.queries import Atlas


def describe(atlas: "Atlas") -> str:
    """The file, its collections, the chosen one's parameters and tissues, and the sources."""
    identity, network = atlas.identity, atlas.network("all")
    lines = [
        f"Atlas:          {atlas.path}",
        f"Format version: {identity['format_version']}, built by {identity['built_by']}",
        f"Content hash:   {identity['content_hash']}",
        "",
        "Collections",
    ]
    for collection in atlas.collections().fillna("").itertuples():
        about = f"{collection.species}, {collection.kind}"
        lines.append(_item(f"{collection.collection} ({about}). {collection.description}"))
    lines += [
        "",
        f"Collection {atlas.collection}",
        _item(
            f"{len(network.sources):,} TFs, {len(network.edge_weight):,} edges, "
            f"a universe of {len(atlas.universe()):,} genes"
        ),
        _item(", ".join(f"{name}={value}" for name, value in atlas.parameters.items())),
        "",
        "Tissues",
        *(_item(_tissue(tissue)) for _, tissue in atlas.tissues(withheld=True).iterrows()),
        "",
        "Sources",
    ]
    for source in atlas.sources().fillna("").itertuples():
        parts = (f"{source.source} {source.version}".strip(), source.citation, source.terms)
        lines.append(_item(". ".join(filter(None, parts))))
    return "\n".join(lines)


def describe_in_html(atlas: "Atlas") -> str:
    """For a notebook: the collection, its tissues, and what to ask for next."""
    about = atlas.collections().set_index("collection")["description"].fillna("")
    tissues = atlas.tissues()[["tissue", "tfs", "edges", "samples", "validated"]]
    calls = (
        "regulons(tissue)",
        "grades()",
        "regulators(gene)",
        "markers(tissue)",
        "gene_sets()",
        "sources()",
    )
    return (
        f"<p><strong>{escape(atlas.path.name)}</strong>, collection {escape(atlas.collection)} "
        f"({escape(atlas.species)}). {escape(about.get(atlas.collection, ''))}</p>"
        + f"<p>{len(tissues)} tissues are on offer.</p>"
        + tissues.to_html(index=False, border=0, na_rep="")
        + f"<p>{' '.join(f'<code>.{call}</code>' for call in calls)}</p>"
    )


def _tissue(tissue: pd.Series) -> str:
    samples = f" ({tissue['samples']:,} samples)" if pd.notna(tissue["samples"]) else ""
    if not tissue["offered"]:
        return f"{tissue['tissue']}{samples}: not offered; {tissue['note']}"
    if pd.isna(tissue["validated"]):
        validation = "not validated"
    else:
        validation = (
            f"{'validated' if tissue['validated'] else 'NOT validated'}, ranking "
            f"{tissue['validation_rank']} of {tissue['validation_tissues']} independent tissues"
        )
    return f"{tissue['tissue']}{samples}: {tissue['tfs']} TFs; {validation}"


def _item(text: str) -> str:
    return fill(text, 100, initial_indent="  ", subsequent_indent="      ")
