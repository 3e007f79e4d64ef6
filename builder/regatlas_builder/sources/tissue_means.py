"""Another compendium's mean expression by site: for a second opinion, or for validation."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from regatlas.arguments import check_choice
from regatlas.atlas.tissue_names import find_tissue, usual_name
from regatlas.errors import InputError
from regatlas.genes import GeneIndex, Species
from regatlas.notes import note
from regatlas_builder.contents import keys_in_species
from regatlas_builder.sources.bulk import bulk_table, check_not_empty
from regatlas_builder.sources.fetching import Fetcher
from regatlas_builder.sources.stored_table import stored_table


@dataclass(frozen=True)
class TissueMeans:
    values: pd.DataFrame  # gene keys × sites, log2
    sites: dict[str, list[str]]
    index: GeneIndex

    def of(self, species: Species) -> pd.DataFrame:
        """The values, through orthologs if they are of the other species."""
        means = self.values.set_axis(keys_in_species(self.values.index, species, self.index))
        return means[means.index.notna()]

    def sites_of(self, tissue: str) -> list[str]:
        """As listed, or else by name; ``Colon - Sigmoid`` and ``colon`` find each other."""
        if (listed := find_tissue(tissue, self.sites)) is not None:
            return self.sites[listed]
        for form in (usual_name, lambda name: usual_name(name.partition(" - ")[0])):
            if sites := [site for site in self.values if form(site) == form(tissue)]:
                return sites
        organ = tissue.partition(" - ")[0]
        return [] if organ == tissue else self.sites_of(organ)


def read_tissue_means(name: str, fetch: Fetcher, index: GeneIndex, threads: int) -> TissueMeans:
    source, (file,) = fetch.recipe.sources[name], fetch(name)
    stored = stored_table(file, index.recognised, fetch.cache, threads)
    kept = [site for site in stored.samples if site not in source.ignore]
    for site in source.ignore:
        check_choice(f"column of {name} named", site, stored.samples)
    for site in (site for sites in source.sites.values() for site in sites):
        check_choice(f"column of {name} named", site, kept)
    if len(set(kept)) < max(len(kept), 3):
        raise InputError(f"{file.path.name} needs one column for each of three or more tissues.")
    table = bulk_table(file, stored, index)
    columns = np.flatnonzero(np.isin(stored.samples, kept))
    check_not_empty(table, columns)
    note(f"{name}: {len(kept):,} sites and {len(table.genes):,} genes; {table.describe()}.")
    values = pd.DataFrame(table.rows(np.arange(len(table.genes)), columns), table.genes, kept)
    return TissueMeans(values, source.sites, index)
