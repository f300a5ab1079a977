"""The page's Bokeh charts. Users' text reaches them only as data, which tooltips show as plain text."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from bokeh import palettes
from bokeh.embed import json_item
from bokeh.models import ColumnDataSource, HoverTool
from bokeh.plotting import figure
from bokeh.resources import Resources
from bokeh.transform import linear_cmap, log_cmap

from s2g_dist.report.facts import Cell, MapPoints

_INK, _FAINT = "#55606e", "#e6e9ee"
_PALETTE = (*palettes.Category10[10], *palettes.Category20b[20][::2], *palettes.Category20[20][1::2])
_LABELLED_ROLES = 14


def role_colours(numbers: Sequence[int]) -> dict[int, str]:
    """By role number, so that a role keeps its colour from night to night."""
    return {number: _PALETTE[number % len(_PALETTE)] for number in numbers}


def library() -> str:
    return Resources(mode="inline", components=["bokeh"], log_level="warn").render_js()


def embed(plots: Mapping[str, Any]) -> dict[str, Any]:
    return {name: json_item(plot) for name, plot in plots.items()}


def node_map(points: MapPoints, colours: Mapping[int, str]) -> Any:
    plot = _figure(480, tools="pan,box_zoom,wheel_zoom,reset", toolbar_location="above", match_aspect=True)
    plot.axis.visible = plot.grid.visible = False
    columns = dict(points.columns)
    tips = [("node", "@id"), ("degree", "@degree{0,0}")]
    if "role" in columns:
        columns["colour"] = [colours[role] for role in columns["role"]]
        colour: Any = "colour"
        tips.append(("role", "@role"))
    else:
        colour = log_cmap("degree", "Viridis256", 1, max(2, int(columns["degree"].max())))
    size = 5 if len(columns["x"]) > 1000 else 9
    dots = plot.scatter("x", "y", source=ColumnDataSource(columns), color=colour, size=size, alpha=0.65, line_width=0)
    plot.add_tools(HoverTool(renderers=[dots], tooltips=tips, limit=3, visible=False))
    if "role" not in columns:
        plot.add_layout(dots.construct_color_bar(title="degree", width=10), "right")
        return plot
    numbers = np.unique(columns["role"])
    x, y = ([np.median(columns[axis][columns["role"] == number]) for number in numbers] for axis in "xy")
    outlines = [colours[number] for number in numbers]
    plot.scatter(x, y, size=22, fill_color="white", fill_alpha=0.9, line_color=outlines, line_width=2)
    _label(plot, x, y, list(map(str, numbers)), text_color="#1c2430", text_font_style="bold")
    return plot


def matrix(cells: Sequence[Cell], row_title: str, column_title: str, unit: str) -> Any:
    rows, columns, counts, shares = zip(*cells, strict=True)
    names = [str(number) for number in sorted({*rows, *columns})]
    plot = _figure(
        _height(len(names)),
        x_range=names,
        y_range=names[::-1],
        x_axis_label=column_title,
        y_axis_label=row_title,
    )
    plot.grid.visible = False
    x, y = list(map(str, columns)), list(map(str, rows))
    source = ColumnDataSource({"x": x, "y": y, "count": counts, "share": shares})
    shade = linear_cmap("share", palettes.Blues256[-16::-1], 0, 1)
    tiles = plot.rect("x", "y", 1, 1, source=source, fill_color=shade, line_color="white")
    tips = [(row_title, "@y"), (column_title, "@x"), (unit, "@count{0,0}"), ("of its row", "@share{0.0%}")]
    plot.add_tools(HoverTool(renderers=[tiles], tooltips=tips))
    if len(names) <= _LABELLED_ROLES:
        texts = [f"{share:.0%}" if share >= 0.005 else "" for share in shares]
        _label(plot, x, y, texts, text_color=["white" if share > 0.5 else "#1c2430" for share in shares])
    return plot


def ranges(percentiles: Mapping[int, Sequence[float]], colours: Mapping[int, str]) -> Any:
    names, shades = list(map(str, percentiles)), [colours[role] for role in percentiles]
    low, middle, high = zip(*percentiles.values(), strict=True)
    plot = _figure(_height(len(names)), y_range=names[::-1], x_axis_label="uncertainty", y_axis_label="role")
    plot.x_range.start = 0
    plot.ygrid.visible = False
    plot.hbar(y=names, left=low, right=high, height=0.4, color=shades, alpha=0.35, line_width=0)
    plot.scatter(middle, names, size=9, color=shades)
    return plot


def curves(series: Sequence[Sequence[float | None]], x_title: str, y_title: str) -> Any:
    """One line per series. Only DNGR has several: one per layer."""
    plot = _figure(220, x_axis_label=x_title, y_axis_label=y_title)
    plot.xaxis.ticker.min_interval = 1
    for index, values in enumerate(series):
        steps = np.unique(np.linspace(1, len(values), min(len(values), 200)).round()).astype(np.int32)
        points = {"x": steps, "y": np.array(values, np.float64)[steps - 1]}
        style: dict[str, Any] = {"color": _PALETTE[index % len(_PALETTE)], "source": ColumnDataSource(points)}
        if len(series) > 1:
            style["legend_label"] = f"layer {index + 1}"
        plot.line("x", "y", line_width=2, **style)
        dots = plot.scatter("x", "y", size=5, **style)
        plot.add_tools(HoverTool(renderers=[dots], tooltips=[(x_title, "@x"), (y_title, "@y")]))
    return plot


def _height(roles: int) -> int:
    return min(max(90 + 30 * roles, 240), 560)


def _label(plot: Any, x: Sequence[Any], y: Sequence[Any], texts: Sequence[str], **style: Any) -> None:
    plot.text(x, y, texts, text_align="center", text_baseline="middle", text_font_size="11px", **style)


def _figure(height: int, **options: Any) -> Any:
    options = {"tools": "", "toolbar_location": None, **options}
    plot: Any = figure(height=height, sizing_mode="stretch_width", outline_line_color=None, **options)
    plot.toolbar.logo = None
    plot.grid.grid_line_color = plot.axis.axis_line_color = _FAINT
    plot.axis.major_tick_line_color = plot.axis.minor_tick_line_color = None
    plot.axis.axis_label_text_color = plot.axis.major_label_text_color = _INK
    plot.axis.axis_label_text_font_style = "normal"
    return plot
