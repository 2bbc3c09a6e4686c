import errno
import os
import subprocess

import bystander
from bystander.audit.workspace import Workspace
from bystander.cli.workers import workers_beside
from hand_built import logged_pictures
from processes import listening, serving, started, wait_for
from worlds import SIZE, shortcut_audit


def test_a_killed_worker_resumes_its_job(tmp_path):
    undisturbed = bystander.open(shortcut_audit(tmp_path / "undisturbed"))
    expected, passes = undisturbed.scan(), undisturbed.latest_scan().summary.forward_passes
    audit, log = bystander.open(shortcut_audit(tmp_path / "audit")), tmp_path / "log"
    assert audit.jobs.start("scan") == audit.jobs.start("scan")
    with started("worker", audit.path, PICTURE_LOG=str(log), SECONDS_PER_BATCH="0.05") as worker:
        wait_for(lambda: audit.jobs.recent()[0].stage == "Editing photos")
        assert audit.jobs.worker_device()
        worker.kill()
    assert (audit.jobs.worker_device(), audit.latest_scan()) == (None, None)
    with started("worker", audit.path, PICTURE_LOG=str(log), SECONDS_PER_BATCH="0.02"):
        wait_for(lambda: audit.jobs.recent()[0].state == "done")
        assert audit.patterns().equals(expected)
        assert len(logged_pictures(log, SIZE)) <= passes + 2 * 64

        audit.jobs.start("mitigate")
        assert "Nothing is labelled" in wait_for(lambda: audit.jobs.recent()[0].error)

        (audit.path / "cache" / "features.sqlite").unlink()
        job = audit.jobs.start("scan", exhaustive=True)
        wait_for(lambda: audit.jobs.recent()[0].stage)
        audit.jobs.cancel(job)
        wait_for(lambda: audit.jobs.recent()[0].state == "cancelled")
        audit.jobs.retry(job)
        wait_for(lambda: audit.jobs.recent()[0].state == "done")


def test_the_worker_ends_with_a_killed_server(tmp_path):
    audit = bystander.open(shortcut_audit(tmp_path / "audit"))
    with serving(audit.path) as server:
        wait_for(audit.jobs.worker_device)
        server.process.kill()
        wait_for(lambda: audit.jobs.worker_device() is None)
        assert not listening(server.port)


def test_a_worker_that_could_not_be_started_is_tried_again(repaired, monkeypatch, capsys):
    asked, popen = [], subprocess.Popen

    def refusing_once(_, **options):
        asked.append(options)
        if len(asked) == 1:
            raise OSError(errno.ENOMEM, "Cannot allocate memory")
        return popen(["cat"], **options)

    monkeypatch.setattr(subprocess, "Popen", refusing_once)
    with workers_beside(Workspace(repaired.path, []), None):
        wait_for(lambda: len(asked) == 2, 20)
    assert "Cannot allocate memory. Trying again." in capsys.readouterr().err
    assert asked[1]["env"] == os.environ and asked[1]["env"] is not os.environ
