"""Finds each file of a recipe: beside it, in a mirror, or at its address."""

import glob
import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from regatlas.errors import InputError
from regatlas.genes import Species
from regatlas.io.files import file_sha256
from regatlas.matrix.methods.scale import ScaleOption
from regatlas_builder.recipe import File, Recipe, Source
from regatlas_builder.sources.cache import Cache


class LocalFile(NamedTuple):
    """Where the recipe gives a file no species, scale or log base, it has its source's."""

    path: Path
    sha256: str
    entry: File
    species: Species | None
    scale: ScaleOption
    log_base: float | None


@dataclass
class Fetcher:
    """Gives a source's files when they are first asked for. ``folder`` is the recipe's."""

    recipe: Recipe
    cache: Cache
    folder: Path
    mirror: Path | None
    refresh: bool
    _fetched: dict[str, list[LocalFile]] = field(default_factory=dict)

    def local_paths(self) -> list[Path]:
        """Every file that needs no download. One that is missing is an error."""
        sources = self.recipe.sources.values()
        paths = (self._local(source, entry) for source in sources for entry in source.files)
        return [path for path in paths if path is not None]

    def __call__(self, name: str) -> list[LocalFile]:
        if name not in self._fetched:
            source = self.recipe.sources[name]
            self._fetched[name] = [self._fetch(source, entry) for entry in source.files]
        return self._fetched[name]

    def describe(self, name: str) -> dict[str, str | None]:
        """The source's row in the atlas."""
        source, checksums = self.recipe.sources[name], sorted(file.sha256 for file in self(name))
        joint = hashlib.sha256("".join(checksums).encode()).hexdigest()
        about = source.model_dump(include={"version", "terms", "citation"})
        checksum = checksums[0] if len(checksums) == 1 else joint
        about |= {"checksum": f"sha256:{checksum}", "settings": source.how_to_read()}
        return {"source": name, "address": source.url, **about}

    def _fetch(self, source: Source, entry: File) -> LocalFile:
        log_base, scale = entry.log_base or source.log_base, entry.scale or source.scale
        scale = "log" if log_base and scale == "auto" else scale
        species = entry.species or source.species
        return LocalFile(*self._checked(source, entry), entry, species, scale, log_base)

    def _checked(self, source: Source, entry: File) -> tuple[Path, str]:
        """The file's place on this disk, and its SHA-256."""
        path = self._local(source, entry)
        if path is None:
            from regatlas_builder.sources.downloading import download

            url = f"{str(source.url).rstrip('/')}/{entry.name}"
            return download(url, entry.sha256, self.cache, self.refresh)
        sha256 = file_sha256(path)
        if entry.sha256 not in (None, sha256):
            raise InputError(
                f"{path} is not the file that the recipe names: its SHA-256 is {sha256}, not "
                f"{entry.sha256}. Fetch it again or, if it is meant to differ, update the recipe."
            )
        return path, sha256

    def _local(self, source: Source, entry: File) -> Path | None:
        if source.url is None:
            path = self.folder / Path(entry.name).expanduser()
            if not path.is_file():
                raise InputError(f"There is no file {path}. Check the path.")
            return path
        if self.mirror is None:
            return None
        name = Path(entry.name).name
        copies = sorted(self.mirror.rglob(glob.escape(name)))
        if not copies:
            raise InputError(f"The mirror {self.mirror} has no file {name}, at any depth.")
        if len(copies) > 1 and entry.sha256:
            return next((path for path in copies if file_sha256(path) == entry.sha256), copies[0])
        if len(copies) > 1:
            raise InputError(
                f"The mirror has {name} twice, as {copies[0]} and {copies[1]}. Name a narrower "
                "folder, or give the file's sha256."
            )
        return copies[0]
