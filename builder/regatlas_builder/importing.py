"""One imported collection: a network that was made elsewhere, read as the client reads one."""

import pandas as pd

from regatlas.errors import InputError, examples
from regatlas.io.network_import import user_network
from regatlas_builder.contents import CollectionRows, Contents, gene_keys
from regatlas_builder.inference.validation import Validator
from regatlas_builder.recipe import Collection
from regatlas_builder.sources.fetching import Fetcher
from regatlas_builder.sources.samples import one_spelling
from regatlas_builder.sources.tissue_means import read_tissue_means


def import_network(
    settings: Collection, contents: Contents, fetch: Fetcher, threads: int
) -> CollectionRows:
    index, (file,) = contents.gene_index, fetch(str(settings.network))
    network = user_network(file.path, index, species=file.species)
    network.genes.require_supported_species()
    species = network.genes.species
    tfs, genes = gene_keys(index.match(network.sources, species)), gene_keys(network.genes)
    ends = {"tf": tfs[network.edge_source], "target": genes[network.edge_target]}
    edges = pd.DataFrame(ends).assign(weight=network.edge_weight)
    if tfs.has_duplicates:
        raise InputError(
            f"In {file.path.name}, {examples(network.sources[tfs.duplicated(keep=False)])} name "
            "the same TF. Give its edges under one name."
        )
    if edges.empty:
        raise InputError(f"{file.path.name} has no edge with a weight other than 0.")
    universe = genes.unique() if network.has_universe else genes[:0]

    tissues, tissue_tfs = pd.DataFrame(), pd.DataFrame({"tf": []})
    if settings.tissue:
        (tissue,) = one_spelling(pd.Series([settings.tissue]))
        tissue_tfs = pd.DataFrame({"tf": edges["tf"].unique(), "tissue": tissue})
        validation = settings.validation
        atlas = read_tissue_means(validation, fetch, index, threads) if validation else None
        result = Validator(edges, universe, atlas, species)(tissue, tfs)
        tissues = pd.DataFrame([{"tissue": tissue, "offered": True, **result}])
    return CollectionRows(species, "imported", {}, universe, edges, tissues, tissue_tfs)
