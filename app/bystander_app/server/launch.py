"""Running Streamlit with settings that are safe for private photos."""

import json
import os
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

from bystander.audit.workspace import Workspace
from bystander_app import ROOTS_VARIABLE, SERVED_VARIABLE, WORKERS_VARIABLE
from bystander_app.server.address import Address
from bystander_app.server.guard import Guard

PACKAGE = Path(__file__).parent.parent


def run_dashboard(workspace: Workspace, address: Address, open_browser: bool, starts_workers: bool) -> None:
    """Blocks until Ctrl-C."""
    os.environ[SERVED_VARIABLE] = str(workspace.folder)
    os.environ[ROOTS_VARIABLE] = json.dumps([str(root) for root in workspace.roots])
    os.environ[WORKERS_VARIABLE] = "yes" if starts_workers else ""

    @asynccontextmanager
    async def announce(_: object) -> AsyncIterator[None]:
        print(*address.directions(), "Ctrl-C stops it.", sep="\n", flush=True)
        if open_browser:
            threading.Timer(0.5, webbrowser.open, [address.local_url]).start()
        yield

    # Cookies do not tell ports apart, so the name does.
    guard = Middleware(Guard, names=address.names, token=address.token, cookie=f"bystander_{address.port}")
    config = {
        "server.address": address.host,
        "server.port": address.port,
        "server.baseUrlPath": address.base_path,
        "server.corsAllowedOrigins": list(address.names),
        "server.headless": True,
        "server.fileWatcherType": "none",
        "server.enableAgentApi": False,
        "browser.gatherUsageStats": False,
        "client.showErrorDetails": "none",
        "client.showErrorLinks": False,
        "client.toolbarMode": "viewer",
        # Streamlit's own greeting asks an outside service for this machine's public address.
        "logger.hideWelcomeMessage": True,
        "logger.level": "warning",
        # A full collection after every run lets fast key presses queue up faster than they are served.
        "runner.postScriptGC": False,
        "runner.magicEnabled": False,
        "global.developmentMode": False,
        "theme.base": str(PACKAGE / "theme.toml"),
    }
    with suppress(KeyboardInterrupt):
        st.App(PACKAGE / "main.py", middleware=[guard], lifespan=announce).run(config=config)
