"""What the pages show, and that it is of the audit, the repair and the job that was meant."""

import html
import shutil

import pytest

import bystander
from bystander import BystanderError
from bystander.jobs.table import JOBS
from bystander.masks import makers
from bystander.store.folder import AuditFolder
from bystander.views.job_outcomes import DESCRIBED, PLAIN
from bystander.views.summary import AuditSummary
from dashboard import Tab
from stand_ins import ColourDetector, write_tiny_clip
from worlds import NAMES, change_json, correlated, make_audit, unannotated_audit, write_data


def queued(audit):
    return [(run.kind, run.options) for run in reversed(audit.jobs.recent()) if run.active]


@pytest.mark.parametrize(
    ("page", "query", "said"),
    [
        ("patterns", {"audit": "gone", "main": "ball", "spurious": "person"}, "no audit called gone"),
        ("patterns", {"main": "ball", "spurious": "unicorn"}, "no pair ball with unicorn"),
        ("mitigate", {"repair": "7"}, "no repair 7"),
    ],
)
def test_a_link_to_what_is_not_there_opens_nothing_else(repaired, page, query, said):
    tab = Tab(page, **query)
    assert said in tab.text and not tab.app.header and not tab.app.metric


def test_every_link_names_its_audit_and_opens_that_one(repaired, repaired_folder):
    two = bystander.open(shutil.copytree(repaired_folder, repaired.path.with_name("two")))
    links = Tab(audit="two").app.page_link
    assert links and all("audit=two" in each.proto.query_string for each in links)
    tab = Tab("patterns", audit="two", main="ball", spurious="person").click("Valid")
    assert tab.app.query_params["audit"] == "two"
    assert (len(repaired.verdicts()), len(two.verdicts())) == (1, 2)


def test_an_address_with_no_audit_opens_none_of_several_but_on_the_first_page(repaired, repaired_folder):
    shutil.copytree(repaired_folder, repaired.path.with_name("two"))
    tab = Tab("mitigate")
    assert "names no audit" in tab.text and not tab.app.get("download_button")
    assert tab.click("two").app.title[0].value == "two" and Tab().app.title[0].value == "one"


def test_release_and_compare_offer_the_chosen_repair_and_keep_their_own_choice(repaired):
    tab, held = Tab("mitigate").set("Repair", "1"), "Hold these weights to your verdicts"
    assert tab.go("compare").field("Compare the audited model with").value == "Repair 1"
    assert tab.go("release").field(held).value == "Repair 1"
    assert tab.app.subheader[0].value.startswith("Repair 1 ")
    assert tab.set(held, "The audited model").go("jobs").go("release").field(held).value == "The audited model"


def test_a_typed_checkpoint_outlives_a_new_repair(repaired, tmp_path):
    (mine := tmp_path / "root" / "mine.pt").touch()
    tab = Tab("compare").set("Compare the audited model with", str(mine))
    shutil.copytree(*(repaired.path / "results" / "repairs" / name for name in "23"))
    assert tab.go("jobs").go("compare").field("Compare the audited model with").value == str(mine)
    assert tab.go("release").field("Hold these weights to your verdicts").value == "Repair 3"


def test_the_settings_of_an_audit_with_findings_are_not_opened_by_an_old_address(repaired):
    (repaired.path / "form.json").write_text('{"kind": "timm"}')
    tab = Tab("settings", audit="one")
    assert "only until it has findings" in tab.text and not tab.buttons("Save it")


def test_photo_weights_name_their_repair_and_its_changed_verdicts(repaired, cli, tmp_path):
    repaired.label("ball", "person", "spurious")
    said = cli("export", repaired.path, tmp_path / "weights.csv", "--photo-weights", "--repair", 1)[1]
    assert "from repair 1" in said and "leaves out ball with person" in " ".join(said.split())


def test_a_failure_is_shown_until_the_settings_are_checked_anew(repaired):
    runs = AuditFolder(repaired.path).runs
    runs.finish(runs.create("scan", {}, False), "failed", "no such weights")
    assert "Scan failed" in Tab().text
    repaired.jobs.start("preflight")
    assert "Scan failed" not in Tab().text


def test_the_overview_counts_every_finding_that_is_labelled_spurious(repaired):
    repaired.label("net", "ball", "spurious")
    summary = AuditSummary(repaired, repaired.latest_scan(), None)
    assert summary.sentence() == "4 findings: 1 labelled spurious, 3 still to judge. Labelled spurious beyond those: 1."


def test_the_chosen_repair_is_kept_until_there_is_a_newer_one(repaired):
    tab = Tab("mitigate").set("Repair", "1")
    assert tab.app.query_params["repair"] == "1"
    assert tab.go("jobs").go("mitigate").field("Repair").value == "1"
    assert Tab("mitigate", repair="1").app.get("download_button")[0].label.endswith("repair 1")
    shutil.copytree(*(repaired.path / "results" / "repairs" / name for name in "23"))
    assert tab.run().field("Repair").value == "3"


def test_mitigate_opens_with_what_changed_and_its_figures_add_up(repaired):
    tab, pattern = Tab("mitigate"), repaired.repairs()[0].patterns[0]
    assert tab.app.subheader[0].value.startswith("Unusual photos ")
    changed, cost, *figures = tab.app.metric
    assert changed.label == "Accuracy on unusual photos" and cost.label.startswith("What it cost") and figures
    for figure in figures:
        before, after = map(float, figure.value.split(" → "))
        assert float(figure.delta) == pytest.approx(after - before, abs=0.11)
    assert "Strategy: scoring photos and their edits alike" in tab.text
    assert f"Fixed: {pattern.fixed} photo" in tab.field("Photos").options[0]


def test_mitigate_says_how_few_photos_its_figure_rests_on(repaired):
    audit = bystander.open(
        make_audit(repaired.path.with_name("few"), "shortcut", correlated, {"train": 300, "test": 40})
    )
    audit.scan()
    audit.label("racket", "person", "spurious")
    audit.mitigate("pair:0.1", budget=0.5)
    tab, pattern = Tab("mitigate", audit="few"), audit.repairs()[0].patterns[0]
    changed = tab.app.metric[0]
    before, after = (int(each.strip("%")) for each in changed.value.split(" → "))
    assert before < after and f"of {pattern.cost_after.unusual_photos} real unusual photos" in tab.text
    assert pattern.conclusion != "improved"


def test_a_repair_and_a_check_say_when_their_verdicts_have_changed(repaired, cli, tmp_path):
    repaired.check()
    assert not Tab("mitigate").app.warning and not Tab("release").app.warning
    repaired.label("ball", "person", "spurious")
    assert "It leaves out ball with person" in Tab("mitigate").text
    assert "It leaves out ball with person" in cli("export", repaired.path, tmp_path / "out.safetensors")[1]
    checked = Tab("release").set("Hold these weights to your verdicts", "The audited model")
    assert "before these verdicts changed: ball with person" in checked.text
    assert "The audited model, out of date" in Tab().text


def test_a_comparison_and_a_check_do_not_outlive_their_checkpoint(repaired, tmp_path):
    repaired.compare(other := repaired.export(tmp_path / "root" / "new.safetensors"))
    repaired.check(other)
    results = repaired.comparisons()[0], repaired.results.check()
    assert [each.changes() for each in results] == [[], []]
    repaired.export(other, repair=1, overwrite=True)
    assert [each.changes() for each in results] == [["new.safetensors"]] * 2


def test_a_repair_s_settings_show_and_stay_with_their_audit(repaired, repaired_folder):
    two = bystander.open(shutil.copytree(repaired_folder, repaired.path.with_name("two")))
    tab = Tab("mitigate", audit="one").set("Strategy", "all-layers").set("Budget, in points", 3.0)
    assert "It works by training all layers, within a budget of 3." in tab.text
    tab.set("Audit", "two").go("mitigate").click("Start the repair")
    ((_, options),) = queued(two)
    assert (options["strategy"], options["budget"], queued(repaired)) == ("auto", None, [])


def test_a_new_checkpoint_under_the_root_changes_no_choice(repaired, tmp_path):
    (mine := tmp_path / "root" / "mine.pt").touch()
    write_data(tmp_path / "root" / "shapes", correlated, {"train": 4})
    compare = Tab("compare").set("Compare the audited model with", str(mine))
    new = Tab("new_audit").set("Name of the audit", "new").set("Data", str(mine.with_name("shapes")))
    new.set("Kind", "timm").set("Model name", "resnet18").set("Weights", str(mine)).set("Input size", 96)
    mine.with_name("epoch_1.pt").touch()
    compare.run().click("Compare")
    new.run().click("Make it and check it")
    assert queued(repaired) == [("compare", {"other": str(mine)})]
    model = bystander.open(tmp_path / "audits" / "new").config.model
    assert (model.weights, model.size) == (mine, 96)


def test_a_new_audit_queues_its_baseline_and_can_be_changed_removed_and_restored(repaired, tmp_path):
    write_data(data := tmp_path / "root" / "shapes", correlated, {"train": 4})
    tab = Tab("new_audit").set("Name of the audit", "new").set("Data", str(data)).set("Input size", 64)
    tab.click("train a baseline")
    audit = bystander.open(tmp_path / "audits" / "new")
    assert queued(audit) == [("train", {"size": 64}), ("preflight", {})]

    def cancel_all():
        for run in audit.jobs.recent():
            audit.jobs.cancel(run.id)

    cancel_all()
    assert "Settings of new" in Tab(audit="new").click("Change its settings").text
    tab = Tab("settings", audit="new")
    assert tab.field("Data").value == str(data)
    tab.set("Kind", "timm").set("Model name", "resnet18").click("Save it")
    assert (audit.config.model.source, audit.config.model.size) == ("timm:resnet18", 64)
    cancel_all()
    audit.label("racket", "person", "valid")
    Tab(audit="new").click("Remove this audit")
    assert not audit.path.exists()
    Tab("new_audit").click("Restore it")
    assert len(bystander.open(audit.path).verdicts()) == 1


def test_run_the_audit_queues_every_step(repaired):
    audit = bystander.open(make_audit(repaired.path.with_name("two"), counts={"test": 1}))
    Tab(audit="two").click("Run the audit")
    assert [kind for kind, _ in queued(audit)] == ["scan", "slice"]


def test_what_was_not_run_never_reads_as_zero(repaired, tmp_path):
    assert "slices: not run" in Tab().text
    repaired.slice(clip=write_tiny_clip(tmp_path / "clip"), captions=0)
    shutil.rmtree(repaired.path / "results" / "scans")
    repaired.jobs.cancel(repaired.jobs.start("scan"))
    for text in (Tab().text, repaired.report().read_text()):
        assert "patterns: the job was cancelled" in text and "0 patterns" not in text
    assert "Scan: the job was cancelled" in Tab("patterns").text


def test_the_overview_and_the_report_open_with_the_same_summary(repaired):
    tab, report = Tab(), html.unescape(repaired.report().read_text())
    (sentence,) = (each.value.removeprefix("#### ") for each in tab.app.markdown if each.value.startswith("#### "))
    assert sentence.startswith("Your model has a mean AP of") and "1 labelled spurious, 3 still to judge." in tab.text
    assert tab.buttons("Next: Review 3 findings") and "Repair 2" in tab.text
    places = [report.index(each) for each in (sentence, "Release:", "Review 3 findings", "Takes person", "Model hash")]
    assert places == sorted(places)


def test_retry_starts_one_job_however_often_it_is_pressed(repaired):
    repaired.jobs.cancel(first := repaired.jobs.start("scan"))
    tab = Tab("jobs").click("Retry")
    AuditFolder(repaired.path).runs.update(first + 1, state="running")
    assert repaired.jobs.retry(first) == first + 1 and len(queued(repaired)) == 1
    assert not tab.run().buttons("Retry") and f"Retried as job {first + 1}" in tab.text


def test_a_failure_is_not_hidden_by_the_job_behind_it(repaired):
    runs, failing, behind = AuditFolder(repaired.path).runs, repaired.jobs.start("scan"), repaired.jobs.start("slice")
    runs.finish(failing, "failed", "No room.")
    assert "No room." in Tab().text
    runs.finish(behind, "done")
    tab = Tab()
    assert "No room." in tab.text and "No room." not in tab.click("Retry").text


def test_a_finished_job_has_an_outcome_and_a_link(repaired):
    tab = Tab("jobs")
    assert "Found 4 patterns." in tab.text and "Repair 1: " in tab.text
    assert ["repair=1" in each.proto.query_string for each in tab.app.page_link] == [False, True, False]
    assert set(JOBS) - {*DESCRIBED, *PLAIN} == {"photos", "predict", "augment", "ingredients"}


def test_the_release_page_checks_a_repair_by_its_number(repaired):
    tab = Tab("release").set("Hold these weights to your verdicts", "Repair 1").click("Run the check")
    assert queued(repaired) == [("check", {"repair": 1})]
    result = repaired.jobs.run("check", lambda *_: None, repair=1).result
    assert result == repaired.repairs()[1].summary.check.result
    assert tab.run().app.subheader[0].value.startswith("Repair 1 ")
    with pytest.raises(BystanderError, match="no repair 9"):
        repaired.jobs.run("check", lambda *_: None, repair=9)


def test_mask_counts_follow_rejections_and_a_discard_is_undone_after_a_reload(repaired, monkeypatch):
    audit = bystander.open(unannotated_audit(repaired.path.with_name("two")))
    monkeypatch.setattr(makers, "Detector", ColourDetector)
    count = audit.find("person")["masks"].item()
    tab = Tab("objects", audit="two")
    tab.app.checkbox[0].check()
    assert f"{count - 1} masks in {count - 1} of the 120 photos searched, and 1 rejected" in tab.run().text
    tab.click("Discard every mask")
    assert audit.objects().empty
    Tab("objects", audit="two").click("Restore")
    assert audit.objects()["masks"].item() == count - 1


def test_synsets_are_shown_as_words_everywhere(repaired, cli):
    audit = bystander.open(
        make_audit(
            repaired.path.with_name("two"),
            "shortcut",
            correlated,
            {"train": 120, "test": 80},
            classes=["n01440764", *NAMES[1:]],
        )
    )
    for split in ("train", "test"):
        change_json(audit.path / f"{split}.json", lambda own: own["categories"][0].update(name="n01440764"))
    assert "tench (n01440764)" in cli("scan", audit.path)[1]
    audit.label("tench", "person", "spurious")
    texts = [cli("mitigate", audit.path, "--strategy", "leave")[1], cli("compare", audit.path)[1]]
    for page in ("overview", "patterns", "mitigate", "compare", "release"):
        tab = Tab(page, audit="two")
        tables = [each.value.to_string() for each in (*tab.app.table, *tab.app.dataframe)]
        texts.append("\n".join([tab.text, *tables, *(each.label for each in tab.app.button)]))
    for text in [*texts, audit.report().read_text()]:
        assert "tench" in text and "n01440764" not in text


def test_a_scan_that_is_under_way_is_never_read_as_a_clean_one(tmp_path):
    audit = bystander.open(make_audit(tmp_path, "independent", correlated, {"train": 60, "test": 40}))
    audit.scan()
    scan = audit.latest_scan()
    assert "Nothing stands out" in AuditSummary(audit, scan, None).sentence()
    partial = audit.latest_scan()
    partial.summary = scan.summary.model_copy(update={"early": True})
    summary = AuditSummary(audit, partial, None)
    assert "not finished" in summary.sentence() and "0 patterns so far" in summary.counts()
    assert summary.next_step().page == "patterns"
