"""`serve` and `demo`: the dashboard, with a worker beside it."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import bystander
from bystander.cli import terminal
from bystander.cli.options import AsJson, AuditPath, Device

if TYPE_CHECKING:
    from bystander_app.server.address import Address

DEFAULT_PORT = 8501
LOOPBACK = "127.0.0.1"
RESTART_SECONDS = 2
BAD_INPUT = 2

Port = Annotated[int, typer.Option(min=1, max=65535)]
Host = Annotated[str, typer.Option(help="The address to listen on. Any but loopback demands a token.")]
BasePath = Annotated[str, typer.Option(help="The path that a proxy serves the dashboard under.")]
AllowHost = Annotated[list[str] | None, typer.Option(help="A further host name to answer to; demands a token.")]
Browser = Annotated[bool, typer.Option(help="Open the dashboard, where this machine has a screen.")]


def serve(
    audit: AuditPath,
    port: Port = DEFAULT_PORT,
    host: Host = LOOPBACK,
    base_path: BasePath = "",
    allow_host: AllowHost = None,
    worker: Annotated[bool, typer.Option(help="Run a worker beside the dashboard.")] = True,
    browser: Browser = True,
    device: Device = None,
) -> None:
    """Open the dashboard, with a worker beside it."""
    from bystander.config import load_config
    from bystander_app.server.address import choose_address

    folder = bystander.open(audit).path
    load_config(folder)
    _serve(folder, choose_address(host, port, base_path, tuple(allow_host or ())), worker, browser, device)


def demo(
    audit: Annotated[Path, typer.Argument(metavar="[AUDIT]", help="A new folder.")] = Path("demo-audit"),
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
    from bystander.audit.demo import build_demo, open_demo, queue_demo
    from bystander.cli.tables import show_patterns
    from bystander_app.server.address import choose_address

    if serve:
        address = choose_address(host, port, base_path, tuple(allow_host or ()))
        opened = open_demo(audit, device)
        queue_demo(opened)
        return _serve(opened.path, address, True, browser, device)
    opened = open_demo(audit, device)
    with terminal.progress_bar() as progress:
        build_demo(opened, progress)
    show_patterns(opened, top=10, as_json=as_json)


def _serve(folder: Path, address: "Address", worker: bool, browser: bool, device: str | None) -> None:
    from bystander_app.server.launch import run_dashboard

    with _worker_beside(folder, device) if worker else nullcontext():
        run_dashboard(folder, address, browser and _has_screen())


def _has_screen() -> bool:
    """Without one, `webbrowser` would start a text browser over this terminal."""
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


@contextmanager
def _worker_beside(folder: Path, device: str | None) -> Iterator[None]:
    """Keep a worker running, starting another if it dies. It ends with this process, however that ends."""
    command = [sys.executable, "-P", "-m", "bystander", "worker", str(folder), "--until-stdin-closes"]
    command += ["--device", device] if device else []
    stopping = threading.Event()

    def supervise() -> None:
        while not stopping.is_set():
            # Its own session, so that Ctrl-C does not interrupt its imports with a traceback.
            with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as process:
                while process.poll() is None and not stopping.wait(0.1):
                    pass
                process.terminate()
            if process.returncode == BAD_INPUT:
                return
            stopping.wait(RESTART_SECONDS)

    supervisor = threading.Thread(target=supervise)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()
