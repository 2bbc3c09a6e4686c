"""What a repair did to one pattern."""

import pandas as pd
import streamlit as st

from bystander.audit import Repair
from bystander.data.synsets import words_for
from bystander.presentation.finding_wording import basis_sentence, unusual_range
from bystander.presentation.release_wording import Change, change_of, change_sentence, cost_sentence, reliance_table
from bystander.presentation.wording import (
    MEASURE_NAMES,
    SHIFT_MEANING,
    counted,
    counterfactual_table,
    in_words,
    pair_name,
    percent,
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
from bystander.repair.rungs import RUNGS
from bystander.views.releases import judgement_of
from bystander_app.session import current_audit
from bystander_app.widgets.charts import PLOT_CONFIG, repair_curve, trade_off
from bystander_app.widgets.choices import one_of, tabs
from bystander_app.widgets.jobs import start_button
from bystander_app.widgets.judgement import show_judgement
from bystander_app.widgets.photos import page_of, photo
from bystander_app.widgets.places import link
from bystander_app.widgets.repair_plan import settings_sentence
from bystander_app.widgets.text import bold, bold_name, literal

CONCLUSION_COLOURS = {
    IMPROVED: "green",
    PARTLY_REPAIRED: "orange",
    MIXED: "orange",
    OVER_BUDGET: "red",
    LEFT_AS_IT_IS: "red",
}
PHOTOS_PER_PAGE = 6
USUAL_STRATEGIES = [*RUNGS, "head", "reweight", "balance", "adjust", "pair", "spire", "spire-r"]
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
    check = repair.summary.check_of(pattern)
    change, judgement = change_of(check, bold), judgement_of(current_audit(), repair)
    headline = change_sentence(repair.summary, pattern, bold) or pair_name(pattern.main, pattern.spurious, literal)
    with st.container(gap="xsmall"):
        st.subheader(headline, anchor=False)
        st.markdown(f"{conclusion_badge(pattern)} {literal(in_words(pattern.reason))}")
    changed, cost, gate = st.columns([3, 3, 5])
    with changed.container(border=True, height="stretch", gap="xsmall"):
        _what_changed(pattern, change, check.photos_needed if check else None)
    with cost.container(border=True, height="stretch", gap="xsmall"):
        _what_it_cost(pattern)
    with gate:
        if judgement:
            show_judgement(judgement, "The gate, on the repaired weights")
        else:
            st.markdown("This repair was made before there was a gate.")
            link("release", "Check it")
    _changed_photos(repair, pattern)
    parts = {"Figures": _figures, "Method": _method, "Other strategies": _candidates, "Every class": _classes}
    for tab, show in zip(tabs(list(parts)), parts.values(), strict=True):
        with tab:
            show(repair, pattern)


def _what_changed(pattern: RepairedPattern, change: Change | None, photos_needed: int | None) -> None:
    before, after = pattern.before.worst_accuracy, pattern.after.worst_accuracy
    needed = f" The gate needs about {photos_needed:,}." if photos_needed else ""
    if (then := pattern.cost_before) and (now := pattern.cost_after):
        st.metric("Accuracy on unusual photos", f"{percent(then.unusual.value)} → {percent(now.unusual.value)}")
        st.caption(f"Your model, then the repair: {unusual_range(now)}. {basis_sentence(now)}")
    elif change:
        st.metric(f"What changed: {change.measure.lower()}", f"{percent(change.before)} → {percent(change.after)}")
        st.caption("Your model, then the repair, on unseen photos. Lower is better.")
    elif before is not None and after is not None:
        st.metric("What changed: accuracy in the worst group", f"{percent(before)} → {percent(after)}")
        st.caption("Your model, then the repair, on unseen photos. Higher is better.")
    else:
        st.metric("What changed", "Not measured")
        st.caption(f"Too few photos of this pattern are unseen.{needed}")


def _what_it_cost(pattern: RepairedPattern) -> None:
    if cost := pattern.training_mix:
        st.metric(f"What it cost: {cost.measure}", f"{points(cost.before)} → {points(cost.after)}")
        budget = "" if pattern.budget is None else f" The budget is a loss of {100 * pattern.budget:g}."
        st.caption(f"On your own photos, mixed as in training, where the shortcut pays.{budget}")
    else:
        st.metric("What it cost", "Not measured")


def _method(repair: Repair, pattern: RepairedPattern) -> None:
    st.markdown(strategy_sentence(pattern, literal))
    st.markdown(cost_sentence(pattern.training_mix, pattern.budget))
    _on_edited_photos(pattern)


def _headlines(pattern: RepairedPattern, is_softmax: bool) -> None:
    names = {"main": bold_name(pattern.main), "spurious": bold_name(pattern.spurious)}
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
            )
            st.caption(f"{meaning.format(**names)} {'Higher' if more_is_better else 'Lower'} is better.")
            figure = repair_curve(pattern.curves, curve)
            st.plotly_chart(figure, config=PLOT_CONFIG, key=curve, alt=f"{MEASURE_NAMES[metric]} by recall")


def _on_edited_photos(pattern: RepairedPattern) -> None:
    if not pattern.counterfactuals:
        return
    st.table(counterfactual_table(pattern, literal), hide_index=True, border="horizontal")
    st.caption(
        "Accuracy on unseen photos as they are, and once one object is hidden or pasted in, by another kind of "
        "edit than training saw."
    )


def _figures(repair: Repair, pattern: RepairedPattern) -> None:
    if (check := repair.summary.check_of(pattern)) and check.measured:
        st.table(reliance_table(check, literal), hide_index=True, border="horizontal")
        st.caption(f"Your model → the repair. {SHIFT_MEANING}")
    if pattern.verified:
        _headlines(pattern, repair.summary.model.task == "multiclass")
    st.table(repair_table(pattern), hide_index=True, border="horizontal")
    st.caption(
        f"In points, on {sum(pattern.test_counts.values()):,} unseen, unedited photos. *Before* is your model. "
        "*Control* has a last layer that is refitted with no mitigation."
    )
    if elsewhere := pattern.elsewhere:
        st.markdown(f"**On the second test set** {conclusion_badge(elsewhere)}")
        st.text(in_words(elsewhere.reason))
        st.table(repair_table(elsewhere), hide_index=True, border="horizontal")


def _candidates(repair: Repair, pattern: RepairedPattern) -> None:
    is_softmax = repair.summary.model.task == "multiclass"
    table = pd.DataFrame(map(dict, pattern.candidates), columns=["strategy", "gain", "cost"])
    chart, picker = st.columns(2, gap="medium")
    if table["gain"].notna().any():
        figure = trade_off(table, pattern.strategy, pattern.budget, is_softmax)
        chart.plotly_chart(figure, config=PLOT_CONFIG, alt="What each strategy gains and costs")
        against = "your model" if repair.summary.check else "plain retraining"
        chart.caption(f"Against {against}, on photos that no fit had seen. Up and to the left is better.")
    else:
        chart.info("Some split has too few unseen photos to tell the strategies apart.")
    figures = {
        row.strategy: ("" if pd.isna(row.gain) else f", gains {points(row.gain)}") + f", costs {points(row.cost)}"
        for row in table.itertuples()
    }
    with picker:
        name = st.selectbox(
            "Use another",
            [name for name in dict.fromkeys([*figures, *USUAL_STRATEGIES]) if name not in ("leave", pattern.strategy)],
            None,
            format_func=lambda name: strategy_phrase(name).capitalize(),
        )
        if name is None:
            return
        same = repair.summary.options
        settings = settings_sentence(name, same.budget, same.also_score)
        st.caption(f"That is `{name}`{figures.get(name, '')}. {settings}")
        named = repair.summary.options.strategy
        kept = named if isinstance(named, dict) else {each.main: named for each in repair.patterns}
        strategy = name if is_softmax or name.partition("+")[0] in RUNGS else kept | {pattern.main: name}
        options = same.model_dump(include={"budget", "base", "also_score"})
        start_button("Repair with it", "mitigate", False, strategy=strategy, **options)


def _classes(repair: Repair, _: RepairedPattern) -> None:
    table = pd.DataFrame(map(dict, repair.summary.classes))
    if table.empty:
        st.caption("There are no unseen photos to measure the classes on.")
        return
    table["name"] = table["name"].map(words_for)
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
    if changed.empty:
        st.caption(f"No answer about {bold_name(pattern.main)} changes on the unseen, unedited photos.")
        return
    groups, key = (
        {"Fixed": changed[changed["fixed"]], "Broken": changed[~changed["fixed"]]},
        repr((repair.id, pattern.main, pattern.spurious)),
    )
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        names = {name: f"{name}: {counted(len(own), 'photo')}" for name, own in groups.items()}
        title = one_of("Photos", names, "Fixed" if len(groups["Fixed"]) else "Broken", f"changed:{key}")
        page = groups[title].iloc[page_of(len(groups[title]), PHOTOS_PER_PAGE, f"{title}:{key}")]
    main, spurious = (literal(words_for(name)) for name in (pattern.main, pattern.spurious))
    for column, case in zip(st.columns(PHOTOS_PER_PAGE, gap="xsmall"), page.to_dict("records"), strict=False):
        with column, st.container(gap="xxsmall"):
            photo(repair.picture(case["photo"]), f"A photo that the repair {'fixed' if case['fixed'] else 'broke'}")
            said = f"{main}: " + " → ".join(percent(case[f"{each}_probability"]) for each in ("before", "after"))
            if case["before_detected"] == case["after_detected"]:
                said = f"another class: now {'right' if case['fixed'] else 'wrong'}"
            present = [name for name, has in ((main, case["has_main"]), (spurious, case["has_spurious"])) if has]
            has = " and ".join(present) if len(present) > 1 else f"only {present[0]}" if present else "neither"
            st.markdown(f":{'green' if case['fixed'] else 'red'}[**{said}**]  \n:small[has {has}]")
