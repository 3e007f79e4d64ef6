"""Queries of a collection's tissues, and of the TFs that were chosen for each."""

from typing import Any

import pandas as pd
from sqlalchemy import Select, func, select

from regatlas.arguments.documentation import documented
from regatlas.atlas.collection import CollectionQueries
from regatlas.atlas.tissue_names import find_tissue, in_gtex, stand_in, usual_name
from regatlas.errors import InputError, unknown
from regatlas_schema import tables as t
from regatlas_schema.views import of_same_regulon


class TissueQueries(CollectionQueries):
    @documented("ra.open_atlas().tissues()")
    def tissues(self, *, withheld: bool = False) -> pd.DataFrame:
        """The tissues on offer, with their size and their validation on independent data.

        ``note`` says why a tissue is not validated.

        Parameters
        ----------
        withheld
            Add the tissues that the builder did not offer.
        """
        tissues = self._connection.frame(self._rows(t.tissues).order_by(t.tissues.c.tissue))
        sizes = self._connection.frame(self._sizes_of_tissues()).set_index("tissue")
        for position, column in enumerate(sizes, start=1):
            counts = sizes[column].reindex(tissues["tissue"], fill_value=0).to_numpy()
            tissues.insert(position, column, counts)
        if withheld:
            return tissues
        return tissues[tissues.pop("offered")].reset_index(drop=True)

    @documented('ra.open_atlas().tissue_tfs("pancreas")')
    def tissue_tfs(self, tissue: str) -> pd.DataFrame:
        """A tissue's TFs, with how far each is raised there.

        In a joined collection ``raised_in`` names the tissue itself or one of its cell types.
        By the paper's procedure, each TF has a moderated t-test against all other samples.

        Parameters
        ----------
        tissue
            A tissue on offer, under any of its usual names.
        """
        rows = self._rows(t.tissue_tfs).where(t.tissue_tfs.c.tissue == self.find_tissue(tissue))
        tfs = self._connection.frame(rows).drop(columns="tissue")
        tfs.insert(0, "tf", self.gene_index.names(tfs.pop("tf_id").to_numpy()))
        order = ["statistic", "log2_fold_change", "tf"]
        return tfs.sort_values(order, ascending=[False, False, True], ignore_index=True)

    @documented('ra.open_atlas().find_tissue("PBMC")')
    def find_tissue(self, name: str) -> str:
        """The atlas's own spelling of a tissue on offer, or an error that says what to do.

        Parameters
        ----------
        name
            The tissue as a person would type it.
        """
        if usual_name(str(name)) == "all":
            return "all"
        everywhere = self._connection.frame(select(t.tissues).order_by(t.tissues.c.tissue))
        here = everywhere[everywhere["collection"] == self.collection].set_index("tissue")
        found = find_tissue(name, here.index) or find_tissue(stand_in(name), here.index)
        if found is not None and here.loc[found, "offered"]:
            return found
        remedies = ["The tissue 'all' has every regulon."]
        others = everywhere[everywhere["offered"] & (everywhere["collection"] != self.collection)]
        if elsewhere := find_tissue(name, set(others["tissue"])):
            collection = others.loc[others["tissue"] == elsewhere, "collection"].iloc[0]
            remedies.insert(0, f"It is in another collection: use --collection {collection}.")
        elif in_gtex(name):
            remedies.append(
                "GTEx has this tissue: build an atlas with `regatlas-build gtex -o gtex.duckdb` "
                "and name it with --db."
            )
        if found is not None:
            reason = here.loc[found, "note"]
            raise InputError(f"The atlas does not offer {found}: {reason}. {' '.join(remedies)}")
        raise unknown("tissue", name, here.index[here["offered"]], " ".join(remedies))

    def _sizes_of_tissues(self) -> Select[Any]:
        counts = func.count(t.edges.c.tf_id.distinct()).label("tfs"), func.count().label("edges")
        columns: list[Any] = [t.tissue_tfs.c.tissue, *counts]
        return (
            select(*columns)
            .join_from(t.tissue_tfs, t.edges, of_same_regulon(t.tissue_tfs))
            .where(t.edges.c.collection == self.collection)
            .group_by(t.tissue_tfs.c.tissue)
        )

    def _lack_of_validation(self, tissue: str) -> str:
        rows = self._connection.frame(self._rows(t.tissues).where(t.tissues.c.tissue == tissue))
        reasons = rows["note"].dropna()
        if reasons.empty:
            return ""
        return f"The choice of TFs for {tissue} is not validated: {reasons.iloc[0]}."
