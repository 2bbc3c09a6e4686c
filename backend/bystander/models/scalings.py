"""The usual ways in which a photo's levels are scaled for a model."""

from dataclasses import replace

from bystander.config import Scaling
from bystander.models.classifier import IMAGENET_MEAN, IMAGENET_STD, Preprocessing, Rgb

BYTE = (1 / 255, 1 / 255, 1 / 255)
# The mean and the spread, in fractions of white.
SCALINGS: dict[Scaling, tuple[Rgb, Rgb]] = {
    "imagenet": (IMAGENET_MEAN, IMAGENET_STD),
    "0..1": ((0, 0, 0), (1, 1, 1)),
    "-1..1": ((0.5, 0.5, 0.5), (0.5, 0.5, 0.5)),
    "0..255": ((0, 0, 0), BYTE),
    # Keras's ResNet and VGG take blue first, less ImageNet's mean level.
    "caffe": ((103.939 / 255, 116.779 / 255, 123.68 / 255), BYTE),
}


def scaled(preprocessing: Preprocessing, scaling: Scaling) -> Preprocessing:
    mean, std = SCALINGS[scaling]
    is_flipped = scaling == "caffe" and preprocessing.channels != "grey"
    return replace(preprocessing, mean=mean, std=std, channels="bgr" if is_flipped else preprocessing.channels)


def scaling_sentence(preprocessing: Preprocessing) -> str:
    mean, std = preprocessing.mean_and_std
    named = (name for name, values in SCALINGS.items() if values == (preprocessing.mean, preprocessing.std))
    numbers = " and ".join(
        f"{word} {', '.join(f'{value:.3g}' for value in values)}" for word, values in (("mean", mean), ("std", std))
    )
    channels = {"rgb": "RGB", "bgr": "BGR", "grey": "one grey channel", "grey3": "grey in three channels"}[
        preprocessing.channels
    ]
    return f"Its input is {channels}, scaled as {next(named, 'its own')}: {numbers}."
