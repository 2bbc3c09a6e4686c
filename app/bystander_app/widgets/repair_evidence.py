"""What a repair did to one pattern."""

from typing import Any

import pandas as pd
import streamlit as st

from bystander.audit import Repair
from bystander.audit.release_wording import GATE_SHIFT, change_sentence, cost_sentence, reliance_table
from bystander.audit.wording import (
    MEASURE_NAMES,
    SHIFT_MEANING,
    counterfactual_table,
    points,
    repair_table,
    strategy_phrase,
    strategy_sentence,
)
from bystander.repair.results import (
    IMPROVED,
    LEFT_AS_IT_IS,
    MIXED,
    OVER_BUDGET,
    PARTLY_REPAIRED,
    PatternScores,
    RepairedPattern,
)
from bystander_app.widgets.charts import PLOT_CONFIG, repair_curve, trade_off
from bystander_app.widgets.jobs import start_button
from bystander_app.widgets.photos import answer, page_of, photo
from bystander_app.widgets.text import bold, literal

CONCLUSION_COLOURS = {
    IMPROVED: "green",
    PARTLY_REPAIRED: "orange",
    MIXED: "orange",
    OVER_BUDGET: "red",
    LEFT_AS_IT_IS: "red",
}
PHOTOS_PER_PAGE = 6
USUAL_STRATEGIES = ["reweight", "balance", "adjust", "pair", "spire", "spire-r"]
# The measure, its curve, whether more is better, and what it means.
HEADLINES = (
    ("balanced_ap", "balanced_precision", True, "Finding {main} when {spurious} is no clue."),
    ("recall_gap", "recall_gap", False, "How misses depend on {spurious}."),
    ("hallucination_gap", "hallucination_gap", False, "How false alarms depend on {spurious}."),
)
WORST_SPLIT = ("worst_accuracy", "balanced_precision", True, "Of the four splits by {main} and {spurious}.")


def conclusion_badge(pattern: PatternScores) -> str:
    return f":{CONCLUSION_COLOURS.get(pattern.conclusion, 'gray')}-badge[{pattern.conclusion}]"


def show_pattern(repair: Repair, pattern: RepairedPattern) -> None:
    names = {"main": bold(pattern.main), "spurious": bold(pattern.spurious)}
    is_softmax = repair.summary.model.task == "multiclass"
    check = repair.summary.check_of(pattern)
    with st.container(gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(conclusion_badge(pattern), width="content")
            st.text(pattern.reason, width="stretch")
        if changed := change_sentence(check, bold):
            st.markdown(changed)
        if cost := cost_sentence(pattern.training_mix, pattern.budget):
            st.markdown(cost)
        st.caption(strategy_sentence(pattern, literal))
    if check and check.measured:
        st.table(reliance_table(check, literal), hide_index=True, border="horizontal")
        st.caption(f"Your model → the repair. {SHIFT_MEANING} {GATE_SHIFT}")
    if pattern.verified:
        headlines = [(WORST_SPLIT if is_softmax else HEADLINES[0]), *HEADLINES[1:]]
        for column, (metric, curve, more_is_better, meaning) in zip(st.columns(3, border=True), headlines, strict=True):
            change = pattern.after_minus_before[metric]
            assert change
            low, high = change.interval
            with column:
                st.metric(
                    MEASURE_NAMES[metric],
                    f"{points(getattr(pattern.before, metric))} → {points(getattr(pattern.after, metric))}",
                    points(change.value, "+"),
                    delta_color="off" if low <= 0 <= high else "normal" if more_is_better else "inverse",
                    delta_description="against your model",
                )
                st.caption(f"{meaning.format(**names)} {'Higher' if more_is_better else 'Lower'} is better.")
                figure = repair_curve(pattern.curves, curve)
                st.plotly_chart(figure, config=PLOT_CONFIG, key=curve, alt=f"{MEASURE_NAMES[metric]} by recall")
    elif pattern.counterfactuals and not (check and check.measured):
        st.subheader("What edited photos show instead", anchor=False)
        _on_edited_photos(pattern)
    tabs = ["Figures", "Fixed and broken", "Other strategies", "Every class"]
    if pattern.verified:
        tabs.append("On edited photos")
    figures, photos, candidates, classes, *edited = st.tabs(tabs)
    with figures:
        _figures(pattern)
    with photos:
        _changed_photos(repair, pattern)
    with candidates:
        _candidates(repair, pattern, is_softmax)
    with classes:
        _classes(repair)
    if pattern.verified:
        with edited[0]:
            _on_edited_photos(pattern)


def _on_edited_photos(pattern: RepairedPattern) -> None:
    if pattern.counterfactuals:
        st.table(counterfactual_table(pattern, literal), hide_index=True, border="horizontal")
    st.caption(
        "Accuracy on unseen photos as they are, and once one object is hidden or pasted in, by another kind of "
        "edit than training saw. It needs masks."
    )


def _figures(pattern: RepairedPattern) -> None:
    st.table(repair_table(pattern), hide_index=True, border="horizontal")
    st.caption(
        f"In points, on {sum(pattern.test_counts.values()):,} unseen, unedited photos. *Before* is your model. "
        "*Control* is the same retraining with no mitigation."
    )
    if elsewhere := pattern.elsewhere:
        st.markdown(f"**On the second test set** {conclusion_badge(elsewhere)}")
        st.text(elsewhere.reason)
        st.table(repair_table(elsewhere), hide_index=True, border="horizontal")


def _candidates(repair: Repair, pattern: RepairedPattern, is_softmax: bool) -> None:
    table = pd.DataFrame(map(dict, pattern.candidates), columns=["strategy", "gain", "cost"])
    chart, picker = st.columns([3, 2], gap="medium")
    if table["gain"].notna().any():
        figure = trade_off(table, pattern.strategy, pattern.budget, is_softmax)
        chart.plotly_chart(figure, config=PLOT_CONFIG, alt="What each strategy gains and costs")
        against = "your model" if repair.summary.check else "plain retraining"
        chart.caption(f"Against {against}, on the choosing photos. Up and to the left is better.")
    else:
        chart.info("Some split has too few unseen photos to tell the strategies apart.")
    figures = {row.strategy: f": gains {points(row.gain)}, costs {points(row.cost)}" for row in table.itertuples()}
    with picker:
        name = st.selectbox(
            "Use another",
            list(dict.fromkeys([*figures, *USUAL_STRATEGIES])),
            format_func=lambda name: name + figures.get(name, ""),
        )
        st.caption(f"That is: {strategy_phrase(name)}.")
        named = repair.summary.options.strategy
        kept = named if isinstance(named, dict) else {each.main: named for each in repair.patterns}
        strategy = name if is_softmax else kept | {pattern.main: name}
        options: dict[str, Any] = dict(repair.summary.options) | {"strategy": strategy, "picked": True}
        start_button("Repair with it", "mitigate", False, **options)


def _classes(repair: Repair) -> None:
    table = pd.DataFrame(map(dict, repair.summary.classes))
    if table.empty:
        st.caption("There are no unseen photos to measure the classes on.")
        return
    labels = {
        f"{key}_{model}": f"{name} {model}"
        for key, name in (("ap", "AP"), ("recall", "Recall"))
        for model in ("before", "after")
    }
    st.dataframe(
        table.loc[(table["ap_after"] - table["ap_before"]).abs().sort_values(ascending=False, kind="stable").index],
        hide_index=True,
        column_config={"name": "Class", "images": "Photos"}
        | {key: st.column_config.NumberColumn(label, format="percent") for key, label in labels.items()},
        alt="Every class, the most changed first",
    )


def _changed_photos(repair: Repair, pattern: RepairedPattern) -> None:
    changed = repair.changed_photos(pattern.main, pattern.spurious)
    main, spurious = literal(pattern.main), literal(pattern.spurious)
    if changed.empty:
        st.caption("The repair changes no answer on the unseen photos.")
    for title, photos in (("Fixed", changed[changed["fixed"]]), ("Broken", changed[~changed["fixed"]])):
        if photos.empty:
            continue
        with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
            st.subheader(f"{title} :gray[{len(photos):,}]", anchor=False)
            page = page_of(len(photos), PHOTOS_PER_PAGE, repr((title, repair.id, main, spurious)))
        for column, case in zip(st.columns(PHOTOS_PER_PAGE), photos.iloc[page].to_dict("records"), strict=False):
            with column, st.container(gap="xxsmall"):
                photo(repair.picture(case["photo"]), f"A photo that the repair {title.lower()}")
                said = (answer(case[f"{each}_probability"], case[f"{each}_detected"]) for each in ("before", "after"))
                st.markdown(" → ".join(said))
                present = [name for name, has in ((main, case["has_main"]), (spurious, case["has_spurious"])) if has]
                st.caption(f"Has {' and '.join(present) or 'neither'}")
