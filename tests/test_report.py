import re
import shutil

import networkx as nx
import pytest
from playwright.sync_api import sync_playwright
from sample_runs import mixed_graph, run_on

from s2g_dist.report import render_report
from s2g_dist.store.run import Run

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
HOSTILE = "</script><img src=x onerror=alert(1)>{{7*7}}<!--"


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*QUIET, "--disable-sync", "--no-first-run"])


@pytest.fixture
def show(browser, tmp_path):
    """Opens a run's page, and fails on any error, dialog or request."""
    page, problems = browser.new_page(offline=True), []
    page.on("pageerror", problems.append)
    page.on("dialog", lambda dialog: (problems.append(dialog), dialog.dismiss()))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or problems.append(request.url))

    def open_page(run):
        path = tmp_path / "page.html"
        path.write_bytes(render_report(run))
        page.goto(path.as_uri())
        for chart in page.locator(".chart").all():
            chart.locator("canvas").first.wait_for()
        return page

    yield open_page
    page.close()
    assert problems == []


def charts(page):
    return {chart.get_attribute("id") for chart in page.locator(".chart").all()}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    graph = nx.relabel_nodes(mixed_graph(), lambda node: f"{node}{HOSTILE}")
    return run_on(graph, tmp_path_factory.mktemp("report") / "run", run_id=HOSTILE)


def test_the_page_shows_the_run_and_ids_stay_text(show, run):
    page = show(run)
    assert charts(page) == {"map-gauss", "links", "uncertainty", "convergence", "loss-gauss"}
    assert HOSTILE in page.inner_text("header")
    assert f"{run.figures('graph')['edges']}" in page.inner_text("#input")
    assert "similarity" in page.inner_text("#timings")
    for role in run.table("role_summary").to_pylist():
        card = page.locator(f"#role-{role['role']}").text_content()
        assert role["description"] in card and role["exemplar_id"] in card
    assert page.locator("img").count() == 0


def test_hovering_over_the_map_names_a_node(show, run):
    page = show(run)
    page.set_viewport_size({"width": 1280, "height": 1400})
    page.wait_for_timeout(500)
    x, y = page.evaluate(
        """() => {
            const view = Bokeh.index.roots.find(view => view.el.parentElement.id == "map-gauss");
            const data = view.model.renderers[0].data_source.data, box = view.el.getBoundingClientRect();
            const {x_scale, y_scale} = view.frame;
            return [box.x + x_scale.compute(data.x[0]), box.y + y_scale.compute(data.y[0])];
        }"""
    )
    page.mouse.move(x, y, steps=3)
    assert "</script><img" in page.locator(".bk-tooltip-row-value").first.inner_text()
    assert page.locator("img").count() == 0


def test_drift_shows_flows_and_the_node_that_moved_most(show, tmp_path):
    graph = mixed_graph()
    first = run_on(graph, tmp_path / "first")
    graph.add_edges_from((200, other) for other in range(40))
    graph.remove_node(400)
    second = run_on(graph, tmp_path / "second", previous=first.folder.location)
    page = show(second)
    farthest = second.table("drift").drop_null().sort_by([("distance", "descending")])["node_id"][0]
    assert "flows" in charts(page)
    assert page.locator("#movers code").first.inner_text() == str(farthest)
    assert "1 gone" in page.inner_text("#drift")


def test_other_kinds_of_run_have_a_page(show, tmp_path):
    graph = nx.karate_club_graph()
    dngr = run_on(graph, tmp_path / "dngr", {"dngr.reducer": "autoencoder", "dngr.layers": "8,4"}, "dngr")
    assert charts(show(dngr)) == {"map-dngr", "loss-dngr"}
    partial = show(run_on(graph, tmp_path / "partial", {"similarity.mode": "banded"}, until="similarity"))
    assert charts(partial) == {"convergence"}
    assert "The run is partial" in partial.inner_text(".warning")
    assert "Estimated recall" in partial.inner_text("#method")
    assert show(run_on(nx.empty_graph(1), tmp_path / "point", {"gauss.dim": 1})).locator(".card").count() == 1


def test_many_nodes_and_roles_with_long_ids_stay_under_five_megabytes(tmp_path):
    graph = nx.relabel_nodes(nx.gnm_random_graph(6500, 13_000, seed=0), lambda node: f"{'<' * 60}{node}")
    settings = {"roles.count": 256, "gauss.epochs": 1, "gauss.positives": 5, "similarity.iterations": 2}
    run = run_on(graph, tmp_path / "run", settings, "gauss,dngr")
    assert len(run.folder.read_bytes("report.html")) < 5_000_000


def test_secrets_stay_off_the_page(run):
    uri = "s3://key:hunter2@bucket/edges?token=hunter2"
    settings = run.settings.model_copy(update={"ray": run.settings.ray.model_copy(update={"address": uri})})
    manifest = run.manifest.model_copy(update={"inputs": [uri], "warnings": [uri], "settings": settings})
    page = render_report(Run(run.folder, manifest)).decode()
    assert "hunter2" not in page and re.search(r"<code>s3://bucket/edges</code>", page)
