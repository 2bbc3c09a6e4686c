"""Time each command, API verb and page on a finished audit, with all that can be cached in its cache."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import pandas as pd
from streamlit.testing.v1 import AppTest

import bystander
import bystander_app

PAGES = ("overview", "findings", "patterns", "slices", "objects", "mitigate", "compare", "release", "jobs")


def seconds(action, *arguments) -> float:
    began = time.perf_counter()
    action(*arguments)
    return round(time.perf_counter() - began, 2)


def command(folder: Path, verb: str, *words: object) -> None:
    done = subprocess.run([sys.executable, "-m", "bystander", verb, folder, *words], capture_output=True, text=True)
    assert done.returncode in (0, 1, 3), done.stderr


def timings(folder: Path, out: Path) -> pd.DataFrame:
    audit = bystander.open(folder)
    pair = audit.patterns().iloc[0][["main", "spurious"]].tolist()
    verbs = {
        "label": ([*pair, "spurious"], partial(audit.label, *pair, "spurious")),
        "patterns": ([], audit.patterns),
        "verdicts": ([], audit.verdicts),
        "slices": ([], audit.slices),
        "objects": ([], audit.objects),
        "preflight": ([], audit.preflight),
        "predict": ([], audit.predictions),
        "scan": ([], audit.scan),
        "slice": ([], audit.slice),
        "ask": (["at night"], partial(audit.ask, "at night")),
        "mitigate": ([], audit.mitigate),
        "export": ([out / "model.safetensors", "--force"], partial(audit.export, out / "model.pt", overwrite=True)),
        "compare": ([], audit.compare),
        "check": ([], audit.check),
        "report": (["--out", out / "report.html"], partial(audit.report, out / "report.html")),
    }
    rows = {}
    for verb, (words, call) in verbs.items():
        # The first fills the cache.
        first = seconds(call)
        rows[verb] = {"first": first, "command": seconds(command, folder, verb, *words)}
        print(verb, rows[verb], flush=True)
    os.environ[bystander_app.SERVED_VARIABLE] = str(folder)
    app = AppTest.from_file(Path(bystander_app.__file__).with_name("main.py"), default_timeout=120).run()
    for page in PAGES:
        rows[f"page {page}"] = {"first": seconds(app.switch_page(f"views/{page}.py").run), "again": seconds(app.run)}
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--audit", type=Path, required=True, help="a scratch audit that `run` has finished")
    with tempfile.TemporaryDirectory() as scratch:
        print(timings(parser.parse_args().audit.resolve(), Path(scratch)).to_string())
