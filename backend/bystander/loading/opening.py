"""Loading what audit.toml names."""

from contextlib import closing
from dataclasses import replace

from bystander.config import IN_MEMORY, ModelConfig
from bystander.data.calibration import lined_up, on_one_scale
from bystander.data.dataset import Dataset
from bystander.data.formats.readers import read_dataset
from bystander.data.geometry import Geometry
from bystander.files import file_digest
from bystander.inference.cluster import cluster_engine
from bystander.inference.devices import choose_device
from bystander.inference.engine import Engine
from bystander.inference.frames import Frames
from bystander.inference.runner import Runner
from bystander.loading.causes import with_causes
from bystander.loading.context import JobContext
from bystander.loading.copies import with_copies
from bystander.loading.data import LoadedData, MadeObjects
from bystander.loading.framing import is_guessed, with_best_framing
from bystander.loading.intake import decodable_photos, inspect_photos
from bystander.loading.model import LoadedModel
from bystander.loading.scaling import with_best_scaling
from bystander.models.classifier import Classifier
from bystander.models.sources.loaders import load_classifier

# How photos are framed where no model says otherwise.
WHOLE_PHOTO = Geometry(224, 224, "pad")


def read_annotations(context: JobContext) -> Dataset:
    context.progress("Reading the annotations", 0, 0)
    return read_dataset(context.config.data)


def load_data(context: JobContext, dataset: Dataset | None = None, geometry: Geometry = WHOLE_PHOTO) -> LoadedData:
    folder, dataset = context.folder, dataset or read_annotations(context)
    file_digests = {path: file_digest(path) for path in dataset.files}
    photos = lined_up(on_one_scale(inspect_photos(dataset, context.progress), dataset), dataset)
    frames = context.resources.enter_context(closing(Frames(photos, geometry, folder.cache_path)))
    photos = decodable_photos(photos, dataset, frames, folder.thumbnails, context.progress)
    data = LoadedData(
        context.config.data, dataset, photos, MadeObjects(), frames, file_digests, folder.features, context.progress
    )
    copies = folder.verdicts.copies()
    return with_causes(context, with_copies(data, copies) if copies else data)


def load_model(context: JobContext, dataset: Dataset | None = None, ray: str | None = None) -> LoadedModel:
    """The audited model with its data. `ray` is the address of a cluster to run it on."""
    config, dataset = context.model_config, dataset or read_annotations(context)
    # Before the photos, so that a mistake in [model] shows at once.
    context.progress("Loading the model", 0, 0)
    classifier = load_classifier(config, context.folder.path, dataset.classes, context.network)
    if context.network:
        config = config.model_copy(update={"source": IN_MEMORY})
    return line_up(context, dataset, config, classifier, ray)


def line_up(
    context: JobContext, dataset: Dataset, config: ModelConfig, classifier: Classifier, ray: str | None = None
) -> LoadedModel:
    file_digests = {path: file_digest(path) for path in classifier.files}
    runner = Runner(classifier, choose_device(context.device))
    data = load_data(context, dataset, classifier.preprocessing.geometry)
    if classifier.scaling_is_guess:
        classifier = with_best_scaling(LoadedModel.of(data, config, classifier, Engine(runner), file_digests))
        runner = Runner(classifier, runner.device)
    if is_guessed(config, classifier):
        classifier = with_best_framing(LoadedModel.of(data, config, classifier, Engine(runner), file_digests))
        runner, frames = Runner(classifier, runner.device), data.frames.fitted_to(classifier.preprocessing.geometry)
        # Thumbnails are kept for each framing.
        data = replace(
            data,
            frames=frames,
            photos=decodable_photos(data.photos, dataset, frames, context.folder.thumbnails, context.progress),
        )
    engine = context.resources.enter_context(cluster_engine(runner, ray)) if ray else Engine(runner)
    return LoadedModel.of(data, config, classifier, engine, file_digests)
