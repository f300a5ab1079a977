"""Puts the page together. Every list on it has a bound, so its size does not follow the graph's."""

import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from s2g_dist.analysis.vectors import embeddings
from s2g_dist.report import facts
from s2g_dist.store.folder import redact
from s2g_dist.store.run import Run


def render_report(run: Run) -> bytes:
    """The page for whatever stages are committed."""
    from s2g_dist.report import charts  # Bokeh takes a second to import

    stages = run.manifest.stages
    figures = {name: stage.figures for name, stage in stages.items()}
    roles = facts.roles(run)
    colours = charts.role_colours([role["role"] for role in roles])
    drift = facts.drift(run) if run.has("drift") else None
    maps = {model: facts.map_points(run, model) for model in embeddings(run)}

    plots = {f"map-{model}": charts.node_map(points, colours) for model, points in maps.items()}
    if roles and (links := facts.links(run, roles)):
        plots["links"] = charts.matrix(links, "role", "role at the other end", "edges")
    if roles:
        plots["uncertainty"] = charts.ranges(facts.uncertainty_by_role(run, roles), colours)
    if drift and drift["flows"]:
        plots["flows"] = charts.matrix(drift["flows"], "previous role", "role now", "nodes")
    if rounds := figures.get("similarity", {}).get("rounds"):
        changes = [step["mean_change"] for step in rounds]
        plots["convergence"] = charts.curves([changes], "round", "mean change in score")
    if loss := figures.get("gauss", {}).get("loss"):
        plots["loss-gauss"] = charts.curves([loss], "epoch", "loss")
    if any(layers := figures.get("dngr", {}).get("loss") or []):
        plots["loss-dngr"] = charts.curves(layers, "epoch", "loss")

    decisive = run.settings.decisive()
    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # Jinja would sort the keys, and Bokeh needs a model's definition before its uses.
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
    environment.filters |= {"number": _number, "duration": _duration, "clip": facts.clip, "public": _public}
    page = environment.get_template("report.html").render(
        manifest=run.manifest,
        figures=figures,
        directed=run.settings.input.directed,
        changed_settings={key: decisive[key] for key in run.settings.changed()},
        seconds={name: stage.seconds for name, stage in stages.items()},
        roles=roles,
        colours=colours,
        charted_roles=facts.CHARTED_ROLES,
        maps=maps,
        least_sure=facts.least_sure(run) if roles else [],
        drift=drift,
        plots=charts.embed(plots),
        library=charts.library() if plots else "",
    )
    return page.encode(errors="replace")


def _number(value: Any) -> str:
    if value is None:
        return "–"
    return f"{value:,.0f}" if abs(value) >= 100 or value == round(value) else f"{value:.3g}"


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _public(text: str) -> str:
    """Text without its URIs' passwords and queries, which can hold a token.

    >>> _public("read s3://key:secret@bucket/edges?token=x as Parquet")
    'read s3://bucket/edges as Parquet'
    """
    return re.sub(r"(://[^\s?]*)\?\S*", r"\1", redact(text))
