"""The Plotly figures."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from bystander.data.synsets import words_for
from bystander.presentation.wording import probe_name, strategy_phrase
from bystander_app.widgets.text import chart_text

PLOT_CONFIG = {"displayModeBar": False}
MAP_CONFIG = {"displayModeBar": True, "displaylogo": False, "modeBarButtons": [["pan2d", "lasso2d"]]}
MODEL_LINES = {
    "before": {"color": "#94a3b8", "width": 4},
    "control": {"color": "#f59e0b", "width": 2, "dash": "dot"},
    "after": {"color": "#6366f1", "width": 2.5},
}
MODEL_NAMES = {"before": "Yours", "control": "Retrained", "after": "Repair"}
HEAT_SCALE = [[0, "rgba(99,102,241,0.08)"], [1, "rgba(99,102,241,1)"]]
# In pixels: the width that the squares share on a small screen, and the largest square.
HEAT_WIDTH, MAX_SQUARE = 880, 40


def heat_map(pairs: pd.DataFrame) -> go.Figure:
    """Squares as markers, which unlike a heat map's cells can be clicked. `pairs` has one row for each."""
    mains, causes = pairs["main"].unique().tolist(), pairs["spurious"].unique().tolist()
    size = min(max(HEAT_WIDTH // len(causes) - 2, 4), MAX_SQUARE)
    has_shift = pairs["size"].notna().any()
    values = (pairs["size"] if has_shift else pairs["flip_rate"]).fillna(0)
    marker = {
        "symbol": "square",
        "size": size,
        "color": values,
        "colorscale": HEAT_SCALE,
        "cmin": 0,
        "cmax": max(float(values.max()), 0.2),
        "colorbar": {"title": "Shift" if has_shift else "Flips", "tickformat": ".0%", "thickness": 12},
        "line": {"color": "#f59e0b", "width": (pairs["significant"] * 2.5).tolist()},
    }
    squares = go.Scatter(
        x=[causes.index(name) for name in pairs["spurious"]],
        y=[mains.index(name) for name in pairs["main"]],
        mode="markers",
        marker=marker,
        customdata=pairs.index.tolist(),
        text=[
            chart_text(f"{name}, {probe_name(probe).lower()}") for name, probe in pairs[["name", "probe"]].to_numpy()
        ],
        hovertemplate="%{text}: %{marker.color:.0%}<extra></extra>",
    )
    figure = go.Figure(squares)
    figure.update_xaxes(_named_axis("Cause", causes), side="top", tickangle=-45, range=[-0.7, len(causes) - 0.3])
    figure.update_yaxes(_named_axis("Class", mains), range=[len(mains) - 0.3, -0.7])
    return figure.update_layout(height=200 + max(size + 5, 22) * len(mains), margin={"t": 10})


def _named_axis(title: str, names: list[str]) -> dict[str, Any]:
    ticks = {"tickvals": list(range(len(names))), "ticktext": [chart_text(words_for(name)) for name in names]}
    return ticks | {"title": title, "showgrid": False, "zeroline": False, "fixedrange": True}


def repair_curve(curves: Mapping[str, Mapping[str, list[float]]], name: str) -> go.Figure:
    figure = go.Figure()
    for model, line in MODEL_LINES.items():
        figure.add_scatter(x=curves[model]["recall"], y=curves[model][name], name=MODEL_NAMES[model], line=line)
    figure.update_xaxes(title="Balanced recall", tickformat=".0%")
    figure.update_yaxes(title=name.replace("_", " ").capitalize(), tickformat=".0%", rangemode="tozero")
    legend = {"orientation": "h", "y": 1.15}
    return figure.update_layout(height=260, margin={"t": 10, "b": 0}, legend=legend, hovermode="x unified")


def class_map(points: pd.DataFrame) -> go.Figure:
    """`points` has x, y, correct and member, by digest."""
    figure = go.Figure()
    for member in (False, True):
        for correct, colour, symbol in ((True, "#6366f1", "circle"), (False, "#ef4444", "x")):
            own = points[(points["member"] == member) & (points["correct"] == correct)]
            figure.add_scatter(
                x=own["x"],
                y=own["y"],
                customdata=own.index.tolist(),
                mode="markers",
                name=f"{'Slice' if member else 'Rest'}, {'right' if correct else 'wrong'}",
                marker={
                    "color": colour,
                    "symbol": symbol,
                    "size": 9 if member else 6,
                    "opacity": 1 if member else 0.25,
                },
                hoverinfo="name",
            )
    figure.update_xaxes(visible=False).update_yaxes(visible=False)
    return figure.update_layout(height=420, margin={"t": 10, "b": 0}, legend={"orientation": "h"}, dragmode="pan")


def trade_off(candidates: pd.DataFrame, chosen: str, budget: float | None, is_softmax: bool) -> go.Figure:
    is_chosen = candidates["strategy"] == chosen
    points = go.Scatter(
        x=100 * candidates["cost"],
        y=100 * candidates["gain"],
        mode="markers+text",
        text=candidates["strategy"]
        .map({"leave": "your model", "retrain": "retrained", chosen: "this repair"})
        .fillna(""),
        textposition="top center",
        hovertext=candidates["strategy"].map(strategy_phrase),
        hovertemplate="%{hovertext}: gains %{y:.1f}, costs %{x:.1f}<extra></extra>",
        marker={"size": (11 + 7 * is_chosen).tolist(), "color": is_chosen.map({True: "#6366f1", False: "#94a3b8"})},
        cliponaxis=False,
    )
    figure = go.Figure(points)
    if budget is not None:
        figure.add_vline(100 * budget, line={"dash": "dot", "color": "#f59e0b"}, annotation_text="budget")
    figure.update_xaxes(title=f"Points of ordinary {'accuracy' if is_softmax else 'AP'} lost on the training mix")
    figure.update_yaxes(title=f"Points of balanced {'accuracy' if is_softmax else 'AP'} gained")
    return figure.update_layout(height=340, margin={"t": 20, "b": 0})


def paired_rates(names: list[str], audited: list[float], other: list[float]) -> go.Figure:
    figure, places = go.Figure(), list(range(len(names)))
    for place, ends in enumerate(zip(audited, other, strict=True)):
        figure.add_scatter(x=ends, y=[place] * 2, mode="lines", line={"color": "#94a3b8", "width": 1}, showlegend=False)
    for name, rates, colour in (("Audited", audited, "#94a3b8"), ("Other", other, "#6366f1")):
        figure.add_scatter(x=rates, y=places, mode="markers", name=name, marker={"size": 12, "color": colour})
    figure.update_yaxes(_named_axis("", names), range=[len(names) - 0.5, -0.5])
    figure.update_xaxes(tickformat=".0%", range=[-0.03, 1.03])
    return figure.update_layout(
        height=130 + 28 * len(names), margin={"t": 30, "b": 0}, legend={"orientation": "h", "yanchor": "bottom", "y": 1}
    )
