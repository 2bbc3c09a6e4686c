import json
import subprocess
import sys

import pytest
import torch

import bystander
from processes import run
from worlds import change_settings, make_audit, shortcut_audit


def test_the_loop_prints_json_and_nothing_else(tmp_path, cli):
    folder = shortcut_audit(tmp_path)
    source = folder / "models.py"
    source.write_text(source.read_text() + "\nprint('loading')\n")
    scanned = run("scan", folder, "--json")
    top = next(row for row in json.loads(scanned.stdout) if row["probe"] == "hide")
    assert (top["spurious"], top["probe"], top["significant"], top["verdict"]) == ("person", "hide", True, None)
    assert "Editing photos" in scanned.stderr
    assert cli("label", folder, top["main"], "person", "spurious")[0] == 0
    assert "spurious" in {row["verdict"] for row in json.loads(cli("patterns", folder, "--json")[1])}
    (pattern,) = json.loads(cli("mitigate", folder, "--json")[1])["patterns"]
    for model in ("before", "control", "after"):
        assert all(0 <= pattern[model][key] <= 1 for key in ("ap", "balanced_ap", "recall_gap", "hallucination_gap"))
    assert "Hallucination gap" in cli("mitigate", folder)[1]
    assert top["main"] in cli("patterns", folder)[1]
    assert cli("export", folder, tmp_path / "out.pt")[0] == 0
    assert "1.weight" in torch.load(tmp_path / "out.pt")


def other_weights(folder):
    torch.save({"conv.weight": torch.zeros(2)}, folder / "other.pt")
    change_settings(folder, source="python:models.py:shortcut", weights="other.pt")


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda folder: change_settings(folder, "data", train="gone.json"), "gone.json does not exist"),
        (lambda folder: change_settings(folder, "data", images="gone"), "gone does not exist"),
        (lambda folder: change_settings(folder, weights="gone.pt"), "gone.pt does not exist"),
        (lambda folder: (folder / "train.json").write_text('{"images": ['), "train.json is not valid JSON"),
        (lambda folder: (folder / "train.json").write_text("[1]"), "train.json is not COCO"),
        (lambda folder: change_settings(folder, treshold=0.4), "`treshold` in [model]. Did you mean `threshold`?"),
        (lambda folder: change_settings(folder, threshold=50), "`threshold` in [model]"),
        (lambda folder: change_settings(folder, classes=["racket"]), "has 5 outputs, but there are 1"),
        (lambda folder: change_settings(folder, source="resnet18"), "Unknown model source"),
        (lambda folder: change_settings(folder, source="timm:resnet81"), "no model called 'resnet81'"),
        (lambda folder: change_settings(folder, source="python:models.py:gone"), "gone() failed"),
        (lambda folder: (folder / "audit.toml").write_text("[data"), "not valid TOML"),
        (other_weights, "Missing: 1.weight, 1.bias. Extra: conv.weight."),
    ],
)
def test_bad_input_gets_a_clear_error_and_loses_nothing(tmp_path, cli, spoil, said):
    audit = bystander.open(make_audit(tmp_path))
    expected = audit.scan().drop(columns="verdict")
    audit.label("racket", "person", "spurious")
    spoil(tmp_path)
    code, out, error = cli("scan", tmp_path, "--json")
    assert (code, out) == (2, "")
    assert said in error
    assert len(audit.verdicts()) == 1
    assert audit.latest_scan().pairs.equals(expected)


def test_a_wrong_folder_or_name_says_what_to_do(tmp_path, cli):
    result = run("scan", tmp_path / "nowhere")
    assert result.returncode == 2
    assert "has no audit.toml" in result.stderr and "Traceback" not in result.stderr
    assert "Did you mean 'racket'?" in cli("label", make_audit(tmp_path), "raquet", "person", "valid")[2]


def test_help_loads_no_heavy_library():
    code = "import sys, bystander.cli.main; print({'torch', 'pandas', 'streamlit', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
