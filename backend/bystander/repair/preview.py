"""What a repair would add to training, with a few of its edits to look at."""

from bystander.edits.edit import GREY_FILL, edit_to_text
from bystander.loading.model import Work, open_bench
from bystander.loading.provenance import write_provenance
from bystander.repair.targets import labelled_spurious, targets_of

SAMPLES_PER_MOVE = 2


def plan(work: Work, fill: str = GREY_FILL) -> None:
    labelled = labelled_spurious(work)
    with open_bench(work) as bench:
        plans = []
        for target in targets_of(bench, labelled):
            samples = [
                move._asdict() | {"photo": picture.photo, "edit": edit_to_text(picture.edit)}
                for move, made in target.training_edits(bench, fill, SAMPLES_PER_MOVE).items()
                for picture in made.values()
                if picture.edit
            ]
            plans.append(
                target.describe() | {"plan": target.plan(bench.exposure.fitting).describe(), "samples": samples}
            )
        with work.folder.plans.publishing() as result:
            write_provenance(result, bench, {"labelled": [each.subject.names for each in labelled], "plans": plans})
