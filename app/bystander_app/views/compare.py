"""Compare: the audited model and another, on the same pictures."""

import streamlit as st

from bystander.audit import Comparison
from bystander.presentation import wording
from bystander_app.session import current_audit, workspace
from bystander_app.widgets.charts import PLOT_CONFIG, paired_rates
from bystander_app.widgets.jobs import live_progress, start_button, warn_if_judged_since, warn_if_stale
from bystander_app.widgets.judgement import show_judgement
from bystander_app.widgets.places import chosen_result, model_choice
from bystander_app.widgets.text import bold, literal

PLOTTED = 15

audit = current_audit()


def choose_other() -> None:
    audits = {
        f"The model of {name}": {"other": str(path)}
        for name, path in workspace().audits().items()
        if path != audit.path
    }
    row, options = model_choice("Compare the audited model with", audits, "other")
    with row:
        start_button("Compare", "compare", disabled=not options, **options or {})


def pattern_label(row: dict) -> str:
    return f"{wording.pair_name(row['main'], row['spurious'])}, {wording.probe_name(row['probe']).lower()}"


def slice_label(row: dict) -> str:
    return f"{wording.slice_heading(row)}: {row['caption']}"


def show(comparison: Comparison) -> None:
    summary = comparison.summary
    warn_if_stale(comparison, "compare")
    warn_if_judged_since(comparison)
    if summary.check:
        show_judgement(summary.check, f"The gate, on {literal(summary.name)}")
    st.markdown(f"Against {bold(summary.name)}. {wording.comparison_sentence(summary)}")
    patterns, slices = wording.comparison_tables(summary)
    if len(patterns):
        patterns["Verdict"] = audit.review.with_pair_verdicts(comparison.patterns)["verdict"].fillna("")
    for title, table, rows, name_of, key, meaning in (
        ("Patterns", patterns, summary.patterns, pattern_label, "flip_rate", "Answers changed: lower is better"),
        ("Slices", slices, summary.slices, slice_label, "accuracy", "Accuracy: higher is better"),
    ):
        if len(table):
            st.subheader(title, anchor=False)
            if shown := [dict(row) for row in rows if row.change is not None][:PLOTTED]:
                st.caption(f"{meaning}.")
                labels = list(map(name_of, shown))
                figure = paired_rates(labels, [row[key] for row in shown], [row[f"other_{key}"] for row in shown])
                st.plotly_chart(figure, config=PLOT_CONFIG, key=title, alt=f"{title} under both models")
            st.dataframe(table, hide_index=True, alt=f"{title} with paired intervals")
            if table is patterns and summary.check:
                st.caption(wording.SHIFT_MEANING)
    if patterns.empty and slices.empty:
        st.info("There is no significant or judged pattern or slice to compare on. Scan or slice first.")


st.title("Compare", anchor=False)
choose_other()
running, comparisons = live_progress("compare"), {str(each.id): each for each in audit.comparisons()}
if comparisons:
    names = {
        number: f"{each.summary.name}, {each.summary.created[5:16].replace('T', ' ')}"
        for number, each in comparisons.items()
    }
    if chosen := chosen_result("comparison", names, 520):
        show(comparisons[chosen])
elif not running:
    st.markdown("See what a repair or a new checkpoint changes, pattern by pattern and slice by slice.")
