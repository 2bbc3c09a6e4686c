"""Bystander finds what an image classifier leans on that it should not, and repairs it."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bystander.errors import BystanderError

if TYPE_CHECKING:
    from bystander.audit import Audit

__all__ = ["BystanderError", "init", "open"]


def open(
    path: str | PathLike[str], *, device: str | None = None, model: Any = None, transform: Callable | None = None
) -> "Audit":
    """Open the folder that holds an audit.toml. `device` defaults to the best there is.

    An nn.Module as `model`, with its `transform` from a PIL image to a tensor, stands in for the file's source.
    """
    from bystander.audit import Audit

    if model is None:
        return Audit(path, device=device)
    from bystander.models.sources.module_source import network_of

    def network() -> Any:
        return network_of(model, transform, audit.config.model)

    # Refused now if it is unfit, and read afresh for each job, since its program may go on training it.
    audit = Audit(path, device=device, network=network)
    network()
    return audit


def init(
    path: str | PathLike[str],
    data: Any,
    model: Any = None,
    *,
    transform: Callable | None = None,
    labels: str | PathLike[str] | None = None,
    images: str | PathLike[str] | None = None,
    device: str | None = None,
    force: bool = False,
    **settings: Any,
) -> "Audit":
    """Write audit.toml and open it. `settings` are keys of [data] or [model].

    `data` is a path, a DataFrame or a Dataset, or a dictionary of those objects by split. `model` is a source or an
    nn.Module.
    """
    from bystander.config import IN_MEMORY, DataConfig
    from bystander.data.class_list import class_names
    from bystander.onboarding.creating import create_audit

    is_module, keeps_size = model is not None and not isinstance(model, str), False
    if is_module and transform:
        from bystander.models.transforms import Transform

        keeps_size = Transform.of(transform).keeps_size
    for key in ("weights", "classes"):
        if isinstance(settings.get(key), str):
            settings[key] = Path(settings[key])
    if not isinstance(settings.get("classes"), Path | None):
        settings["classes"] = class_names(settings["classes"])
    if not isinstance(data, str | PathLike):
        from bystander.onboarding.importing import FOLDER
        from bystander.onboarding.importing.objects import import_objects

        names = settings.get("classes")
        data = import_objects(
            data, Path(path).expanduser().absolute() / FOLDER, names if isinstance(names, list) else ()
        )
    reading = {key: settings.pop(key) for key in DataConfig.model_fields if key in settings}
    table = None if model is None else {"source": IN_MEMORY if is_module else model} | settings
    paths = {key: value and Path(value) for key, value in {"path": data, "labels": labels, "images": images}.items()}
    create_audit(Path(path), paths | reading, table, force, at_photos_size=keeps_size)
    return open(path, device=device, model=model if is_module else None, transform=transform)
