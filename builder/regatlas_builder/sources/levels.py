"""One compendium of a joined collection, whether of profiles or of bulk samples, as levels."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from regatlas.atlas.tissue_names import usual_name
from regatlas.genes import Species
from regatlas.notes import note
from regatlas.numeric.arrays import IntArray
from regatlas.stats.labels import group_means
from regatlas_builder.contents import Contents
from regatlas_builder.inference.methods.sums import blocks
from regatlas_builder.sources.compendium import read_compendium
from regatlas_builder.sources.fetching import Fetcher
from regatlas_builder.sources.profiles import (
    FileProfiles,
    coding_genes,
    coding_rows,
    linear,
    matching_columns,
    read_profiles,
)

# A compendium of more samples, such as GTEx, has them averaged in runs within each tissue.
MOST_SAMPLES = 1000


@dataclass(frozen=True, eq=False)
class Levels:
    values: pd.DataFrame  # profiles × gene ids
    tissues: pd.Series  # of the profiles that are a whole tissue's, by row number

    def of_tissues(self, gene_ids: IntArray) -> pd.DataFrame:
        """Tissues × these genes: the mean of each tissue's profiles."""
        levels = self.values.reindex(columns=gene_ids).iloc[self.tissues.index]
        return levels.groupby(self.tissues.to_numpy()).mean()


def read_levels(
    name: str,
    sheet: pd.DataFrame | None,
    species: Species,
    fetch: Fetcher,
    contents: Contents,
    threads: int,
) -> Levels:
    """``sheet`` has the tissues of bulk samples. A gene that a file lacks is 0 there."""
    source = fetch.recipe.sources[name]
    if source.kind == "expression":
        samples, tissues = _samples(name, sheet, fetch, contents, threads)
        return Levels(samples.levels(species), tissues.map(usual_name))
    files = read_profiles(name, fetch, contents, threads)
    values = pd.concat(file.levels(species) for file in files).fillna(0)
    whole = pd.Series(None, range(len(values)), dtype=object)
    for tissue, patterns in source.sites.items():
        whole[matching_columns(name, patterns, values.index)] = tissue
    return Levels(values, whole.dropna().map(usual_name))


def _samples(
    name: str, sheet: pd.DataFrame | None, fetch: Fetcher, contents: Contents, threads: int
) -> tuple[FileProfiles, pd.Series]:
    compendium = read_compendium(name, sheet, fetch, contents.gene_index, threads)
    samples = compendium.samples(list(compendium.parts))
    rows, gene_ids = coding_rows(samples.genes, coding_genes(contents), name)
    run_length = -(-len(samples.tissues) // MOST_SAMPLES)
    by_name = samples.tissues.sort_index()
    runs = by_name.groupby([by_name, by_name.groupby(by_name).cumcount() // run_length])
    run_of_sample = runs.ngroup()[samples.tissues.index].to_numpy()
    averaging = group_means(run_of_sample).astype(np.float32)
    means = np.hstack([averaging @ linear(samples.rows(block)).T for block in blocks(rows)])
    if run_length > 1:
        note(f"  Each {run_length} samples of a tissue are averaged, giving {len(means):,}.")
    values = pd.DataFrame(means, columns=gene_ids)
    profiles = FileProfiles(name, name, compendium.species, values, contents.gene_index)
    return profiles, runs.first().reset_index(drop=True)
