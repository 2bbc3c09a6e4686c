"""`serve`: the dashboard, with a worker beside it."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated

import typer

import bystander
from bystander.cli.options import AuditPath, Device

RESTART_SECONDS = 2
BAD_INPUT = 2

Port = Annotated[int, typer.Option(min=1, max=65535)]
Host = Annotated[str, typer.Option(help="The address to listen on. Any but loopback demands a token.")]
BasePath = Annotated[str, typer.Option(help="The path that a proxy serves the dashboard under.")]
AllowHost = Annotated[list[str] | None, typer.Option(help="A further host name to answer to; demands a token.")]
Browser = Annotated[bool, typer.Option(help="Open the dashboard, where this machine has a screen.")]


def serve(
    audit: AuditPath,
    port: Port = 8501,
    host: Host = "127.0.0.1",
    base_path: BasePath = "",
    allow_host: AllowHost = None,
    worker: Annotated[bool, typer.Option(help="Run a worker beside the dashboard.")] = True,
    browser: Browser = True,
    device: Device = None,
) -> None:
    """Open the dashboard, with a worker beside it."""
    from bystander.config import load_config
    from bystander_app.server.address import choose_address
    from bystander_app.server.launch import run_dashboard

    folder = bystander.open(audit).path
    load_config(folder)
    address = choose_address(host, port, base_path, tuple(allow_host or ()))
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
