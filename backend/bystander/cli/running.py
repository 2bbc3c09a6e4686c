"""`run`: the one command."""

from pathlib import Path
from typing import Annotated

import typer

import bystander
from bystander.cli import terminal
from bystander.cli.findings import show_findings
from bystander.cli.onboarding import with_init_options
from bystander.cli.options import AsJson, Device
from bystander.cli.serving import DEFAULT_PORT, LOOPBACK, AllowHost, BasePath, Browser, Host, Port, serve_folder


@with_init_options(needs_data=False)
def run(
    audit: Annotated[Path, typer.Argument(metavar="AUDIT", help="An audit, or with --data the folder to make.")],
    serve: Annotated[bool, typer.Option(help="Open the dashboard at once, and work behind it.")] = True,
    port: Port = DEFAULT_PORT,
    host: Host = LOOPBACK,
    base_path: BasePath = "",
    allow_host: AllowHost = None,
    browser: Browser = True,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Audit a model: write audit.toml if need be, scan, slice, and open the dashboard."""
    from bystander_app.server.address import choose_address

    opened = bystander.open(audit, device=device)
    if serve and not as_json:
        address = choose_address(host, port, base_path, tuple(allow_host or ()))
        opened.pages.queue_run()
        return serve_folder(opened.path, [], address, True, browser, device)
    done: list[str] = []

    with terminal.progress_bar() as progress:
        skipped = opened.run(progress=progress, on_step=done.append)
    if as_json:
        patterns = terminal.records(opened.patterns()) if "scan" in done else None
        slices = terminal.records(opened.slices()) if "slice" in done else None
        found = {"findings": terminal.records(opened.findings()), "patterns": patterns, "slices": slices}
        return terminal.print_json(found | {"skipped": skipped})
    show_findings(opened, top=10, as_json=False)
    scan = opened.latest_scan() if "scan" in done else None
    for sentence in filter(None, [scan.summary.skipped if scan else None, *skipped]):
        terminal.say(sentence)
