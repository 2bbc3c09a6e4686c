"""The bar and the time left are those of the whole job."""

from dataclasses import replace

import pytest

from bystander.audit import Jobs
from bystander.eta import OPENING_SHARE, ProgressMeter, in_portions, long_step, portion, running_meter
from bystander.jobs import running
from bystander.release import comparison
from dashboard import Tab


class Job:
    """On a clock of its own. Each row has the second, the share done and the seconds left."""

    def __init__(self):
        self.now, self.rows = 0, []
        self.meter = ProgressMeter(lambda: self.now)

    def step(self, seconds, stage="Editing"):
        for done in range(1, 101):
            self.now += seconds / 100
            self.meter.note(stage, done, 100)
            self.rows.append((self.now, self.meter.share, self.meter.seconds_left))


@pytest.fixture
def job():
    with (job := Job()).meter.running():
        yield job


@pytest.mark.parametrize(("reading_seconds", "cached_share"), [(0, 0), (0, 0.8), (9000, 0)])
def test_the_time_left_is_the_whole_job_s_though_its_start_was_slow_or_cached(job, reading_seconds, cached_share):
    job.step(reading_seconds, "Reading")
    with long_step(cached_share):
        job.step(0)
    for seconds in in_portions([10, 30, 20] * 10, float):
        with long_step():
            job.step(seconds)
    guesses = [(job.now - now, left) for now, share, left in job.rows if left and share >= OPENING_SHARE]
    assert guesses[0][0] > 480
    assert all(left == pytest.approx(true, rel=0.2, abs=5) for true, left in guesses)


def test_the_opening_gives_the_least_time_left_and_a_step_with_no_count_gives_none(job):
    job.step(100, "Reading")
    assert job.rows[0][2] is None and job.rows[59][2] == pytest.approx(40, abs=1)
    with long_step(0.5):
        job.step(100)
    assert job.meter.seconds_left
    job.meter.note("Loading", 0, 0)
    job.now += 1000
    assert job.meter.seconds_left is None


def test_steps_that_nobody_foresaw_never_fill_or_empty_the_bar(job):
    with portion(0.5):
        for stage in "abb" * 20:
            job.step(1, stage)
    shares = [share for _, share, _ in job.rows]
    assert shares == sorted(shares) and 0.4 < shares[-1] < 0.5


def test_the_stored_bar_covers_a_whole_job(repaired, monkeypatch):
    monkeypatch.setattr(running, "REPORT_SECONDS", 0)
    shares = []

    def watch(*_):
        shares.extend(repaired.jobs.share_done(run.id) for run in repaired.jobs.recent() if run.active)

    repaired.check(progress=watch)
    assert shares == sorted(shares) and len(set(shares)) > 2 and shares[-1] < 1


def test_each_pair_of_a_comparison_has_its_part_of_the_bar(repaired, monkeypatch):
    shares, measure = [], comparison._paired
    monkeypatch.setattr(
        comparison, "_paired", lambda *given: (measure(*given), shares.append(running_meter().share))[0]
    )
    repaired.compare()
    assert len(shares) > 2 and shares == sorted(set(shares)) and shares[0] < 0.7 and shares[-1] > 0.9


@pytest.mark.parametrize(("share", "word"), [(0.1, "Over"), (0.5, "About")])
def test_the_page_gives_the_time_left_before_the_step(repaired, monkeypatch, share, word):
    state = {"state": "running", "on_worker": False, "stage": "Editing", "done": 5, "total": 2000, "seconds_left": 33}
    run = replace(repaired.jobs.recent()[0], **state)
    monkeypatch.setattr(Jobs, "recent", lambda _: [run])
    monkeypatch.setattr(Jobs, "share_done", lambda *_: share)
    assert f"so far. {word} 40 s left. Editing (5 of 2,000)" in Tab("jobs").text
