"""A folder of photos with no labels, read a part at a time, so that memory does not grow with it."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

from bystander.data.dataset import Sample
from bystander.data.formats.locate import NO_SPLIT, files_under, has_photo_suffix
from bystander.data.photos import Photo, UnusablePhoto, inspect_photo
from bystander.errors import BystanderError
from bystander.inference.frames import CHUNK, THREADS, Frames
from bystander.loading.model import LoadedModel
from bystander.progress import silent


@dataclass
class UnlabelledFolder:
    path: Path
    model: LoadedModel
    # So far.
    read: int = 0
    skipped: int = 0

    def parts(self, stage: str) -> Iterator[LoadedModel]:
        """The model on each part's photos. Its features are cached, so a search that was stopped soon catches up."""
        model, geometry = self.model, self.model.data.frames.geometry
        total, paths = sum(1 for _ in files_under(self.path)), files_under(self.path)
        with ThreadPoolExecutor(THREADS) as pool:
            while part := list(islice(paths, CHUNK)):
                model.progress(stage, self.read + self.skipped, total)
                photos = list(filter(None, pool.map(partial(_usable, white_level=geometry.white_level), part)))
                self.read, self.skipped = self.read + len(photos), self.skipped + len(part) - len(photos)
                with closing(Frames(photos, geometry)) as frames:
                    data = replace(model.data, photos=photos, frames=frames, progress=silent)
                    if photos:
                        yield LoadedModel.of(data, model.config, model.classifier, model.features.engine, {})
        if not self.read:
            raise BystanderError(f"{self.path} is no folder with photos that can be read. Check the path of the pool.")


def _usable(path: Path, white_level: int | None) -> Photo | None:
    if not has_photo_suffix(path.name):
        return None
    try:
        photo = inspect_photo(Sample(path, NO_SPLIT, frozenset()), path.name)
        photo.decode(1)
    except UnusablePhoto:
        return None
    return replace(photo, white_level=white_level) if photo.is_deep else photo
