"""What the slicing jobs are asked for."""

from typing import Annotated

from pydantic import AfterValidator, NonNegativeInt, PositiveInt

from bystander.errors import BystanderError
from bystander.records import Options

MAX_WORDS_LENGTH = 200


def tidy_words(words: str) -> str:
    tidy = " ".join(words.split())
    if not 0 < len(tidy) <= MAX_WORDS_LENGTH:
        raise BystanderError(f'Ask in a few words, such as "at night": {MAX_WORDS_LENGTH} characters at most.')
    return tidy


class SliceOptions(Options):
    clip: str | None = None
    # With these, the amplified model trains all layers.
    epochs: PositiveInt | None = None
    # How many of the top slices get sentence captions.
    captions: NonNegativeInt = 0
    force: bool = False


class DescribeOptions(Options):
    label: str
    photos: list[str]
    # False draws Grad-CAM alone, which needs no download.
    captions: bool = True


class AskOptions(Options):
    """One of the two."""

    words: Annotated[str, AfterValidator(tidy_words)] | None = None
    slice_id: str | None = None
