"""A damaged store is refused, and never read in part."""

import json
import os

import pytest

import bystander
from worlds import make_audit


@pytest.mark.parametrize("cut", [1, 2000, 4096, 10**9])
def test_verdicts_that_were_cut_short_are_not_exported(tmp_path, cli, cut):
    audit = bystander.open(make_audit(tmp_path, counts={"test": 1}))
    line = {"kind": "pair", "verdict": "valid", "author": "a", "time": "2026-01-01T00:00Z"}
    lines = (json.dumps(line | {"names": ["racket", f"thing {number}"]}) for number in range(300))
    (tmp_path / "all.jsonl").write_text("\n".join(lines))
    assert audit.import_verdicts(tmp_path / "all.jsonl") == 300
    file = tmp_path / "audit.sqlite"
    size = max(file.stat().st_size - cut, 0)
    os.truncate(file, size)
    code, _, said = cli("verdicts", tmp_path, "--export", tmp_path / "out.jsonl")
    assert code == 2 and "audit.sqlite" in said.replace("\n", "")
    assert not (tmp_path / "out.jsonl").exists() and file.stat().st_size == size
