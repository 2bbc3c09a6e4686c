"""The table of probes."""

from bystander.patterns.probes.alarm import AlarmProbe
from bystander.patterns.probes.hide import HideProbe
from bystander.patterns.probes.look import LookProbe
from bystander.patterns.probes.paste import PasteProbe
from bystander.patterns.probes.probe import Probe, ProbeWords
from bystander.patterns.probes.swap import SwapProbe
from bystander.patterns.probes.transplant import TransplantProbe

PROBES: dict[str, Probe] = {
    probe.name: probe
    for probe in (
        HideProbe(),
        PasteProbe(),
        AlarmProbe(),
        SwapProbe(),
        TransplantProbe(),
        LookProbe(),
    )
}


def words_of(name: str) -> ProbeWords:
    """A stored scan may hold a probe that another program added."""
    return PROBES[name].words if name in PROBES else ProbeWords(mark=name)
