"""The same engine on a Ray cluster. Nodes get pixels and give features, so they need neither the data nor the audit."""

import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

import numpy as np
import torch

from bystander.data.geometry import Frame
from bystander.edits.edit import FrameOf, Picture
from bystander.errors import BystanderError
from bystander.inference.devices import choose_device
from bystander.inference.engine import Engine
from bystander.inference.lanes import in_lanes
from bystander.inference.runner import Runner
from bystander.models.sources.python_source import MODULE_NAME
from bystander.progress import Progress, silent

MAX_LANES = 64
MIN_SHARD = 64
RETRIES = 5
# In each of the cluster's processes: the model that it has loaded, by its digest.
_engines: dict[str, Engine] = {}


def _on_node(digest: str, model: list, action: Callable[[Engine], Any]) -> Any:
    """The model's reference comes in a list, so that Ray does not unpack it for every task."""
    import ray

    if digest not in _engines:
        _engines.clear()
        _engines[digest] = Engine(Runner(ray.get(model[0]), choose_device(None)))
    return action(_engines[digest])


class ClusterEngine(Engine):
    def __init__(self, runner: Runner, ray: Any) -> None:
        super().__init__(runner)
        resources = ray.cluster_resources()
        kind = "GPU" if resources.get("GPU") else "CPU"
        if MODULE_NAME in sys.modules:
            ray.cloudpickle.register_pickle_by_value(sys.modules[MODULE_NAME])
        # max_calls=0 keeps a GPU's process, and its model, from one task to the next.
        self._task = ray.remote(num_cpus=1, num_gpus=int(kind == "GPU"), max_retries=RETRIES, max_calls=0)(_on_node)
        self._ray, self._model = ray, [ray.put(runner.classifier)]
        self._lanes = min(2 * max(int(resources.get(kind, 1)), 1), MAX_LANES)
        self.description = f"Ray, {int(resources.get(kind, 0))} {kind}s"
        self.half_precision, self.device_type, size = self._run(
            attrgetter("half_precision", "device_type", "shard_size")
        )
        self.shard_size = max(size, MIN_SHARD)

    def half_precision_agrees(self, frames: Sequence[Frame]) -> bool:
        return self._run(lambda engine: engine.half_precision_agrees(frames))

    def features(
        self, pictures: Sequence[Picture], frame_of: FrameOf, precision: torch.dtype, stage: str, progress: Progress
    ) -> Iterator[np.ndarray]:
        def on_a_node(shard: Sequence[Picture]) -> np.ndarray:
            donors = {donor for each in shard if each.edit for donor in each.edit.donors}
            frames = {digest: frame_of(digest) for digest in donors | {each.photo for each in shard}}
            return self._run(
                lambda engine: np.vstack([*engine.features(shard, frames.__getitem__, precision, "", silent)])
            )

        return in_lanes(on_a_node, pictures, self.shard_size, self._lanes, stage, progress)

    def _run(self, action: Callable[[Engine], Any]) -> Any:
        try:
            return self._ray.get(self._task.remote(self.runner.classifier.digest, self._model, action))
        except self._ray.exceptions.RayError as error:
            raise BystanderError(
                f"The Ray cluster could not run the model: {getattr(error, 'cause', error)}\n"
                "Check that every node has this version of Bystander, and run again."
            ) from error


@contextmanager
def cluster_engine(runner: Runner, address: str) -> Iterator[Engine]:
    # Ray reports its use to its makers unless it is told not to.
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError as error:
        raise BystanderError("--ray needs Ray. Install Bystander with its `ray` extra.") from error
    was_connected = ray.is_initialized()
    try:
        ray.init(address, ignore_reinit_error=True, logging_level=logging.ERROR, log_to_driver=False)
    except ray.exceptions.AuthenticationError as error:
        raise BystanderError(
            f"Ray at {address} wants its token. Set RAY_AUTH_MODE=token, and RAY_AUTH_TOKEN to what "
            "`ray get-auth-token` prints on its head node."
        ) from error
    except (ConnectionError, ValueError) as error:
        raise BystanderError(f"Cannot reach Ray at {address}: {error} Check the address with `ray status`.") from error
    try:
        yield ClusterEngine(runner, ray)
    finally:
        if not was_connected:
            ray.shutdown()
