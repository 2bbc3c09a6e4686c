"""A finding and its cost, in plain words."""

from bystander.data.names import listing
from bystander.data.synsets import words_for
from bystander.findings.results import Example, Finding
from bystander.models.results import Accuracy, Cost, headline_measure
from bystander.presentation.wording import Quote, counted, percent
from bystander.statistics import MIN_IMAGES

UNUSUAL_MEANING = (
    "Usual photos are those where the cause goes with the class as it does in training. Unusual photos are the rest."
)


def class_words(finding: Finding, quote: Quote = str) -> str:
    return listing((quote(words_for(name)) for name in finding.classes), 3)


def heading(finding: Finding, quote: Quote = str) -> str:
    name, classes = quote(words_for(finding.name)), class_words(finding, quote)
    return {
        (True, False): f"Takes {name} as a sign of {classes}",
        (False, True): f"Takes {name} as a sign against {classes}",
        (True, None): f"Misses {classes} in photos that lack: {name}",
        (False, None): f"Misses {classes} in photos like this: {name}",
        (None, True): f"Wrongly sees {classes} in photos that lack: {name}",
    }.get(finding.cause.usual, f"Wrongly sees {classes} in photos like this: {name}")


def opening(accuracy: Accuracy, first: Finding | None, quote: Quote = str, is_final: bool = True) -> str:
    """What the model scores on the user's photos, and what it would score where the costliest cause is no clue."""
    (value,) = headline_measure(accuracy)[1]
    photos = counted(accuracy.images, "unseen photo" if accuracy.on_unseen else "photo")
    photos += "" if accuracy.on_unseen else " (none is known to be unseen)"
    is_softmax = accuracy.top_1 is not None
    scores = f"is right on {percent(value)} of" if is_softmax else f"has a mean AP of {percent(value)} on"
    if first is None or first.cost is None:
        return f"Your model {scores} your {photos}{', and no major finding lowers that' * is_final}."
    name, classes, unusual = quote(words_for(first.name)), class_words(first, quote), percent(first.cost.unusual.value)
    where = f"where {name} does not go with {classes} as it does in training"
    # Among many classes, a cause may have been measured on its own alone.
    if is_softmax and None not in first.cause.usual and (len(accuracy.classes) == 2 or all(first.cost.sides)):
        return f"Your model {scores} your {photos}, but would be right on about {unusual} {where}."
    falls = f"from {percent(first.cost.usual.value)} to about {unusual}"
    return f"Your model {scores} your {photos}, but its accuracy for {classes} would fall {falls} {where}."


def unusual_range(cost: Cost) -> str:
    return f"{percent(cost.unusual.value)} ({percent(cost.unusual.low)} to {percent(cost.unusual.high)})"


def why_minor(finding: Finding, limit: float) -> str:
    """For one whose figures alone would not say."""
    if finding.major or finding.cost is None or finding.cost.gap.value <= limit:
        return ""
    return "It is minor, since real photos do not surely bear that out, or a costlier finding explains most of it."


def cost_sentence(cost: Cost | None) -> str:
    if cost is None:
        return "No unseen photo is unusual, and it cannot be edited, so its cost is unknown."
    return (
        f"Right on {percent(cost.usual.value)} of usual photos, and on about {percent(cost.unusual.value)} of unusual "
        f"ones ({percent(cost.unusual.low)} to {percent(cost.unusual.high)})."
    )


def basis_sentence(cost: Cost | None) -> str:
    """What the figure for unusual photos rests on."""
    if cost is None:
        return ""
    real = f"{cost.unusual_right:,} right of {counted(cost.unusual_photos, 'real unusual photo')}"
    if cost.from_real_photos:
        return f"From {real}{', and from their scores' if cost.unusual_photos < MIN_IMAGES else ''}."
    return f"From edited photos. {f'The model gets {real}.' if cost.unusual_photos else 'No unseen photo is unusual.'}"


def shares_sentence(finding: Finding, quote: Quote = str) -> str:
    if finding.shares is None or not any(finding.shares):
        return ""
    inside, outside = map(percent, finding.shares)
    return f"It is in {inside} of the training photos of {class_words(finding, quote)}, and in {outside} of the others."


def also_sentence(finding: Finding, quote: Quote = str) -> str:
    names = listing(quote(words_for(name)) for name in finding.also)
    return f"These come with it, and add nothing once it is held fixed: {names}." if names else ""


def example_caption(finding: Finding, example: Example, quote: Quote = str) -> tuple[str, str]:
    """What the photo is, and what the model said."""
    main = quote(words_for(finding.classes[0]))
    label, said = (quote(words_for(name)) if name else f"no {main}" for name in (example.label, example.said))
    return f"{label}, {'with' if example.has_cause else 'without'} it", f"said {said}"
