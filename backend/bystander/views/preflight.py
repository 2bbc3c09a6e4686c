"""A stored preflight, ready to show."""

from pathlib import Path

import pandas as pd

from bystander.data.names import listing
from bystander.data.synsets import shown_name
from bystander.onboarding.results import SHEET_FILE, PreflightSummary
from bystander.presentation import wording
from bystander.presentation.html_parts import paragraphs, picture_html, table_html
from bystander.progress import duration
from bystander.store.results import Result

CLASSES_SHOWN = 10


class Preflight:
    def __init__(self, result: Result) -> None:
        self.summary = result.summary(PreflightSummary)
        # What to check, where the model does no better than chance.
        self.problem: str | None = self.summary.problem
        # A sample as the model sees it, with the masks laid over.
        self.photos: Path = result.path / SHEET_FILE

    def _repr_html_(self) -> str:
        said = paragraphs([*self.sentences(), self.problem or ""])
        return (
            table_html(self.classes().head(CLASSES_SHOWN)) + said + picture_html(self.photos.read_bytes(), "png", 240)
        )

    def classes(self) -> pd.DataFrame:
        """Photos of each class in each split, and the outputs that stand for it."""
        table = pd.DataFrame.from_dict(self.summary.data.classes, orient="index")
        if self.summary.model:
            table["model output"] = ["; ".join(self.summary.mapping.get(name, ["(none)"])) for name in table.index]
            table = table.iloc[(~table.index.isin(self.summary.mapping)).argsort(kind="stable")]
        return table.rename(index=shown_name).reset_index(names="class")

    def sentences(self) -> list[str]:
        summary = self.summary
        data, model, geometry = summary.data, summary.model, summary.geometry
        splits = ", ".join(f"{count:,} {split}" for split, count in data.splits.items())
        lines = [f"Read as {data.format}: {splits}. Kinds of annotated object: {len(data.objects):,}."]
        lines += data.choices
        if data.splits_were_made:
            lines.append("The data had no splits, so Bystander drew them.")
        if data.checked < sum(data.splits.values()):
            lines.append(f"{data.checked:,} of the photos were opened and checked.")
        lines += map(wording.note_sentence, data.notes)
        if model is None or summary.accuracy is None:
            return [*lines, "There is no model yet."]
        lines.append(f"The model is {model.task}, at {geometry.width} by {geometry.height} ({geometry.resize}).")
        lines += summary.choices
        for names, words in (
            (model.unmatched_outputs, "Outputs that match no class"),
            (model.unmatched_classes, "Classes with no output"),
        ):
            if names:
                lines.append(f"{words}: {listing([name.split(', ')[0] for name in names])}.")
        if model.head is None:
            lines.append("It does not end in a linear layer, so it can be audited and not repaired.")
        if model.trained_on is None:
            lines.append("What it was trained on is unknown, so no photo counts as unseen.")
        work = "A scan" if data.objects else "A pass over the photos"
        estimate = f"{work} should take about {duration(summary.seconds or 0)} on {summary.device}."
        return [*lines, wording.accuracy_sentence(summary.accuracy), estimate]
