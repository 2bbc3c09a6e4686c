"""A judgement as JUnit XML."""

import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from bystander.presentation.release_wording import judgement_lines
from bystander.release.results import FAIL, INCONCLUSIVE, Judgement

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
ELEMENTS = {FAIL: "failure", INCONCLUSIVE: "skipped"}


def as_junit(judgement: Judgement) -> bytes:
    lines, times = judgement_lines(judgement), Counter[str]()
    results = Counter(line.result for line in lines)
    counts = {"tests": str(len(lines)), "failures": str(results[FAIL]), "skipped": str(results[INCONCLUSIVE])}
    suite = ElementTree.Element("testsuite", {"name": "bystander"} | counts)
    for line in lines:
        times[line.name] += 1
        # Two slices may share a caption.
        name = line.name if times[line.name] == 1 else f"{line.name} ({times[line.name]})"
        case = ElementTree.SubElement(suite, "testcase", classname="bystander.check", name=_legal(name))
        if line.result in ELEMENTS:
            ElementTree.SubElement(case, ELEMENTS[line.result], message=_legal(line.text))
    return ElementTree.tostring(suite, encoding="utf-8", xml_declaration=True)


def _legal(text: str) -> str:
    return NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", text)


def is_junit(path: Path) -> bool:
    with path.open("rb") as file:
        return b"<testsuite" in file.read(200)
