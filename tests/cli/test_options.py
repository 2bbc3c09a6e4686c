"""No option is ignored in silence, wherever it is given."""

import pkgutil
import shutil
import tomllib
from pathlib import Path

import pytest

import bystander
from bystander import BystanderError
from bystander.jobs.table import JOBS
from bystander.repair.recipes import Recipe
from worlds import change_json, correlated, make_audit, scene_audit, shortcut_audit


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    audit = bystander.open(shortcut_audit(tmp_path_factory.mktemp("options")))
    audit.label("racket", "person", "spurious")
    return audit


@pytest.mark.parametrize("kind", JOBS)
def test_every_job_has_its_function_and_refuses_an_unknown_option_before_it_is_recorded(audit, kind):
    assert callable(pkgutil.resolve_name(JOBS[kind].function))
    before = audit.jobs.recent()
    for submit in (lambda: audit.jobs.start(kind, colour=1), lambda: audit.jobs.run(kind, print, colour=1)):
        with pytest.raises(BystanderError, match="option `"):
            submit()
    assert audit.jobs.recent() == before


@pytest.mark.parametrize(
    "name",
    [
        "spire+val-only",
        "reweight:0.1",
        "spire-r:2",
        "val:3",
        "reweight+balance",
        "leave+spire",
        "adjust:1/0",
        "spire+spire:0.5",
    ],
)
def test_a_strategy_with_a_part_that_would_have_no_effect_is_refused(name):
    with pytest.raises(BystanderError, match=r"is no strategy|rule each other out|would use no edits"):
        Recipe.parse(name)


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda audit: audit.export_augmented(audit.path / "edited", fill="blur"), "'grey' or 'inpaint', not 'blur'"),
        (lambda audit: audit.mitigate({"raket": "reweight"}), "Did you mean 'racket'"),
        (lambda audit: audit.mitigate({"racket": "best"}), "is no strategy"),
        (lambda audit: audit.mitigate("spire:1/0"), "2 strengths, for 1"),
        (lambda audit: audit.mitigate(budget=5), "`budget`"),
        (lambda audit: audit.check(limit=float("nan")), "`limit`"),
        (lambda audit: audit.find("a", threshold=0), "`threshold`"),
    ],
)
def test_the_api_refuses_what_it_cannot_do(audit, call, said):
    with pytest.raises(BystanderError, match=said):
        call(audit)


def test_a_softmax_takes_one_strategy(tmp_path):
    audit = bystander.open(scene_audit(tmp_path))
    audit.label("court", "person", "spurious")
    audit.label("street", "person", "spurious")
    assert set(audit.mitigate({"Street": "reweight"})["strategy"]) == {"reweight"}
    with pytest.raises(BystanderError, match="one strategy"):
        audit.mitigate({"court": "balance", "street": "reweight"})


@pytest.mark.parametrize(
    "words",
    [
        ("export", "out.pt", "--fill", "inpaint"),
        ("export", "out", "--augmented", "--photo-weights"),
        ("slice", "--epochs", 3),
        ("objects", "--mask", "1"),
    ],
)
def test_a_flag_that_would_be_ignored_is_refused(audit, cli, words):
    code, _, error = cli(words[0], audit.path, *words[1:])
    assert code == 2 and words[-2].lstrip("-") in error


def test_scan_options_are_kept_in_audit_toml_and_can_be_forgotten(tmp_path, cli):
    settings = make_audit(tmp_path, contents=correlated, counts={"test": 120}) / "audit.toml"
    settings.write_text("# mine\n" + settings.read_text())
    audit, asked = bystander.open(tmp_path), {"exhaustive": True, "paste": [["racket", "person"]], "background": True}
    assert cli("scan", tmp_path, "--exhaustive", "--background", "--paste", "Racket=person")[0] == 0
    assert tomllib.loads(settings.read_text())["scan"] == asked and settings.read_text().startswith("# mine")
    assert set(audit.scan()["probe"]) == {"hide", "paste", "swap"}
    assert audit.latest_scan().summary.options.model_dump(mode="json", exclude_defaults=True) == asked
    assert cli("scan", tmp_path, "--no-exhaustive", "--no-background", "--no-paste")[0] == 0
    assert set(audit.scan()["probe"]) == {"hide"} and not audit.latest_scan().summary.options.exhaustive


def test_the_pastes_of_a_format_1_scan_stay_in_force(tmp_path):
    folder = make_audit(tmp_path, contents=correlated, counts={"test": 120})
    scans = shutil.copytree(
        Path(__file__).parents[1] / "store" / "stored_audit" / "results" / "scans", folder / "results" / "scans"
    )
    change_json(scans / "1" / "summary.json", lambda summary: summary["options"].update(paste=[["racket", "person"]]))
    assert "paste" in set(bystander.open(folder).scan()["probe"])
