"""Telling what kind of thing a person's words for a cause name, so that the test that fits can be made."""

import re
from collections.abc import Collection

from bystander.data.names import NameIndex
from bystander.edits.looks import BORDER_COLOURS, HUES, LOOKS
from bystander.regions.naming import SCENERY, built_in_words

LEAD = re.compile(r"^((in|on|at|under|behind|with|without|through|by) )?((an?|the) )?", re.IGNORECASE)
PLACE = re.compile(r"^(in|on|at|under|by|over) |\b(background|indoors|outdoors)$", re.IGNORECASE)
LOOK_SAYINGS = {
    "blur": ("blurry", "blurred", "out of focus", "motion-blurred"),
    "sharpening": ("sharp", "sharpened"),
    "grain": ("noise", "noisy", "grainy"),
    "pixelation": ("pixelated",),
    "heavy JPEG": ("JPEG", "compression", "compressed", "heavily compressed"),
    "darkness": ("dark", "dim light", "underexposed", "night"),
    "brightness": ("bright", "bright light", "overexposed"),
    "greyscale": ("grayscale", "black and white", "monochrome"),
    "faded colour": ("faded", "washed-out", "pale"),
    "vivid colour": ("colourful", "saturated", "oversaturated"),
    "orange cast": ("warm light", "sepia"),
    "blue cast": ("cold light",),
    "black border": ("border", "frame", "black bars"),
}


def bare(words: str) -> str:
    """`in the snow` is looked for as `snow`."""
    return LEAD.sub("", words) or words


def cause_named(words: str, causes: Collection[str]) -> str | None:
    """One of the causes, or else a look, under that name or another for the same thing."""
    known = NameIndex(causes)
    sayings = {bare(saying): word.name for word in built_in_words() for saying in word.sayings}
    looks = {saying: name for name, own in LOOK_SAYINGS.items() for saying in own} | {name: name for name in LOOKS}
    looks |= {f"{hue}{word}": f"{hue} cast" for hue in HUES for word in ("", " tint")}
    looks |= {f"{colour} frame": f"{colour} border" for colour in BORDER_COLOURS}
    for form in _forms(words):
        if name := known.match(form) or known.match(sayings.get(NameIndex(sayings).match(form) or "", "")):
            return name
    return next((looks[saying] for form in _forms(words) if (saying := NameIndex(looks).match(form))), None)


def is_scenery(words: str) -> bool:
    """It has no edges for a box detector to find."""
    scenery = NameIndex(bare(each) for word in built_in_words() if word.kind == SCENERY for each in word.sayings)
    return bool(PLACE.search(words)) or any(map(scenery.match, _forms(words)))


def _forms(words: str) -> list[str]:
    return [words, bare(words), f"{bare(words)}s", bare(words).removesuffix("s")]
