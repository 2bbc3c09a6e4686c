"""`serve`, `demo` and `worker`: the dashboard, with a worker beside it."""

import logging
import os
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import bystander
from bystander.cli import terminal
from bystander.cli.options import AsJson, AuditPath, Device
from bystander.errors import BystanderError

if TYPE_CHECKING:
    from bystander_app.server.address import Address

DEFAULT_PORT = 8501
LOOPBACK = "127.0.0.1"

Port = Annotated[int, typer.Option(min=1, max=65535)]
Host = Annotated[str, typer.Option(help="The address to listen on.")]
BasePath = Annotated[str, typer.Option(help="The path that a proxy serves the dashboard under.")]
AllowHost = Annotated[list[str] | None, typer.Option(help="A further host name to answer to.")]
Browser = Annotated[bool, typer.Option(help="Open the dashboard, where this machine has a screen.")]


def serve(
    audit: Annotated[Path, typer.Argument(metavar="AUDIT", help="An audit, or a folder of audits, or an empty one.")],
    root: Annotated[
        list[Path] | None, typer.Option(help="A folder that the browser may take data and models from.")
    ] = None,
    port: Port = DEFAULT_PORT,
    host: Host = LOOPBACK,
    base_path: BasePath = "",
    allow_host: AllowHost = None,
    worker: Annotated[bool, typer.Option(help="Run a worker beside the dashboard.")] = True,
    browser: Browser = True,
    device: Device = None,
) -> None:
    """Open the dashboard, with a worker beside it."""
    from bystander.config import FILE_NAME, load_config
    from bystander_app.server.address import choose_address

    folder, *roots = (path.expanduser().resolve() for path in (audit, *(root or ())))
    if missing := [path for path in (folder, *roots) if not path.is_dir()]:
        raise BystanderError(f"{missing[0]} is not a folder. Check the path, or make it.")
    if (folder / FILE_NAME).exists():
        load_config(bystander.open(folder).path)
    serve_folder(folder, roots, choose_address(host, port, base_path, tuple(allow_host or ())), worker, browser, device)


def demo(
    audit: Annotated[Path | None, typer.Argument(metavar="[AUDIT]", help="A new folder.")] = None,
    coco: Annotated[bool, typer.Option("--coco", help="Download COCO val2017 (1 GB), and audit that.")] = False,
    serve: Annotated[bool, typer.Option(help="Open the dashboard, and build the audit behind it.")] = True,
    port: Port = DEFAULT_PORT,
    host: Host = LOOPBACK,
    base_path: BasePath = "",
    allow_host: AllowHost = None,
    browser: Browser = True,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Draw some scenes, train a classifier on them, and audit it."""
    from bystander.cli.demo import build_demo, open_demo, queue_demo
    from bystander.cli.findings import show_findings
    from bystander.cli.tables import show_patterns
    from bystander_app.server.address import choose_address

    audit = audit or Path("demo-coco" if coco else "demo-audit")
    if serve:
        address = choose_address(host, port, base_path, tuple(allow_host or ()))
        opened = open_demo(audit, device, coco)
        queue_demo(opened)
        return serve_folder(opened.path, [], address, True, browser, device)
    opened = open_demo(audit, device, coco)
    with terminal.progress_bar() as progress:
        build_demo(opened, progress)
    (show_patterns if as_json else show_findings)(opened, top=10, as_json=as_json)


def serve_folder(
    folder: Path, roots: list[Path], address: "Address", worker: bool, browser: bool, device: str | None
) -> None:
    from bystander.audit.workspace import Workspace
    from bystander.cli.workers import workers_beside
    from bystander_app.server.launch import run_dashboard

    workspace = Workspace(folder, roots)
    with workers_beside(workspace, device) if worker else nullcontext():
        run_dashboard(workspace, address, browser and _has_screen(), worker)


def _has_screen() -> bool:
    """Without one, `webbrowser` would start a text browser over this terminal."""
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def worker(
    audit: AuditPath,
    device: Device = None,
    until_stdin_closes: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Run the worker alone."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    log = logging.getLogger("bystander")
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    bystander.open(audit, device=device).jobs.work(until_stdin_closes)
