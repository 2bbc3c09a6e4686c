"""Fetching COCO val2017 (Lin et al. 2014) for `bystander demo --coco`."""

import shutil
import zipfile
from pathlib import Path

import pooch

from bystander.errors import BystanderError
from bystander.files import MB
from bystander.progress import Progress, tracked

HOST = "http://images.cocodataset.org"
ARCHIVES = {
    "zips/val2017.zip": "4f7e2ccb2866ec5041993c9cf2a952bbed69647b115d0f74da7ce8f4bef82f05",
    "annotations/annotations_trainval2017.zip": "113a836d90195ee1f884e704da6304dfaaecff1f023f49b6ca93c4aaae470268",
}
WANTED = ("val2017/", "annotations/instances_val2017.json", "annotations/captions_val2017.json")


class _Bar:
    """What pooch expects of a progress bar."""

    def __init__(self, stage: str, progress: Progress) -> None:
        self._stage, self._progress = stage, progress
        self.total = self._done = 0

    def update(self, count: int) -> None:
        self._done += count
        self._progress(self._stage, min(self._done, self.total) // MB, self.total // MB)

    def reset(self) -> None:
        self._done = 0

    def close(self) -> None:
        """Progress has nothing to close."""


def fetch_coco(folder: Path, progress: Progress) -> None:
    """`folder` appears only once it is whole. The archives stay in the user's cache, for the next demo."""
    pooch.get_logger().setLevel("WARNING")
    draft = folder.with_name(f".{folder.name}")
    shutil.rmtree(draft, ignore_errors=True)
    for name, checksum in ARCHIVES.items():
        file_name, url = name.rpartition("/")[2], f"{HOST}/{name}"
        downloader = pooch.HTTPDownloader(_Bar(f"Downloading {file_name}, in MB", progress), chunk_size=MB, timeout=60)
        try:
            path = pooch.retrieve(
                url, f"sha256:{checksum}", file_name, pooch.os_cache("bystander"), downloader=downloader
            )
        except (OSError, ValueError) as error:
            raise BystanderError(
                f"Could not download {url}: {error}\nRun again, or put that file in {pooch.os_cache('bystander')}."
            ) from error
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.namelist() if member.startswith(WANTED)]
            for member in tracked(members, f"Unpacking {file_name}", progress):
                archive.extract(member, draft)
    draft.rename(folder)
