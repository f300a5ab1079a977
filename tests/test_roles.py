"""roles/, and what --previous keeps in place."""

import shutil

import networkx as nx
import numpy as np
import pytest
from sample_runs import by_node, mixed_graph, run_on

from s2g_dist.analysis.metrics import nmi
from s2g_dist.analysis.role_centres import Sample, carried_roles, fresh_roles
from s2g_dist.errors import InputError
from s2g_dist.maths.planted import planted_graph


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    edges, labels = planted_graph(1500, 0)
    graph = nx.Graph(edges.tolist())
    return graph, labels, run_on(graph, tmp_path_factory.mktemp("first"))


def test_auto_finds_the_planted_roles_numbered_by_degree(first):
    _, labels, run = first
    roles, confidence = by_node(run, "roles", "role"), np.array([*by_node(run, "roles", "confidence").values()])
    assert nmi([*roles.values()], labels[[*roles]]) > 0.8
    assert 0 <= confidence.min() < 0.5 < confidence.max() <= 1
    degrees = run.table("role_summary")["median_degree"].to_pylist()
    assert degrees[0] < 5 and degrees[-1] > 50


def test_a_given_count_is_kept(tmp_path):
    assert set(by_node(run_on(mixed_graph(), tmp_path, {"roles.count": 5}), "roles", "role").values()) == set(range(5))


def test_the_same_graph_stays_put_whatever_the_seed(first, tmp_path):
    graph, _, before = first
    files = {name: before.folder.read_bytes(name) for name in before.folder.names()}
    run = run_on(graph, tmp_path, {"seed": 5}, previous=before.folder.location)
    assert run.manifest.space_id == before.manifest.space_id
    assert run.figures("drift")["kept"] >= 0.99 * len(graph)
    assert np.mean(run.table("drift")["distance"].to_numpy()) < 0.15
    assert files == {name: before.folder.read_bytes(name) for name in before.folder.names()}


def test_drift_names_what_changed(first, tmp_path):
    old, labels, before = first
    graph, hub, (riser, leaver) = old.copy(), max(old, key=old.degree), np.flatnonzero(labels == 3)[:2].tolist()
    graph.remove_node(leaver)
    graph.add_edges_from([*((riser, other) for other in old[hub]), (9999, hub)])
    run = run_on(graph, tmp_path, previous=before.folder.location)
    drift = {row.pop("node_id"): row for row in run.table("drift").drop_columns("run_id").to_pylist()}
    was, now = by_node(before, "roles", "role"), by_node(run, "roles", "role")
    assert drift.keys() == {*old, 9999}
    assert drift.pop(9999) == {"status": "new", "previous_role": None, "role": now[9999], "distance": None}
    assert drift.pop(leaver) == {"status": "gone", "previous_role": was[leaver], "role": None, "distance": None}
    assert drift[riser]["status"] == "changed" and now[riser] == now[hub]
    assert riser == max(drift, key=lambda node: drift[node]["distance"])
    means, old_means = by_node(run, "gaussian", "mean"), by_node(before, "gaussian", "mean")
    for node, row in drift.items():
        assert row["distance"] == pytest.approx(np.linalg.norm(np.subtract(means[node], old_means[node])), abs=1e-5)
        assert (row["status"] == "kept") == (was[node] == now[node])


def test_a_retired_number_is_never_used_again(tmp_path):
    stars = nx.disjoint_union_all([nx.star_graph(30)] * 4)
    with_cliques = nx.disjoint_union(stars, nx.complete_graph(12))
    runs = []
    for night, graph in enumerate([with_cliques, stars, with_cliques]):
        previous = runs[-1].folder.location if runs else None
        runs.append(run_on(graph, tmp_path / str(night), previous=previous))
    roles = [by_node(run, "roles", "role") for run in runs]
    clique_member = len(stars)
    assert len({(night[0], night[1]) for night in roles}) == 1
    assert roles[0][clique_member] not in roles[1].values()
    assert roles[2][clique_member] > max(roles[0].values())


def test_a_changed_count_keeps_the_numbers_that_remain():
    points = np.repeat(np.eye(4), [50, 40, 30, 5], axis=0) + np.random.default_rng(0).normal(0, 0.01, (125, 4))
    sample = Sample(points, np.zeros(125), points.argmax(axis=1), np.full(125, -1), 0 * points)
    three = carried_roles(sample, fresh_roles(sample, 4, 0), 3, 0)
    assert three.numbers.tolist() == [0, 1, 2]
    assert carried_roles(sample, three, 4, 0).numbers.tolist() == [0, 1, 2, 4]


def test_an_unusable_previous_run_is_refused(first, tmp_path):
    graph, out, before = mixed_graph(), tmp_path / "out", first[2].folder.location
    unfinished = shutil.copytree(before, tmp_path / "unfinished")
    (unfinished / "_SUCCESS").unlink()
    for message, other, settings, options in (
        ("no s2g run", graph, {}, {"previous": str(tmp_path / "missing")}),
        ("not finished", graph, {}, {"previous": str(unfinished), "previous_optional": True}),
        ("gauss.dim is 16", graph, {"gauss.dim": 8}, {"previous": before}),
        ("no dngr model", graph, {}, {"previous": before, "models": "gauss,dngr"}),
        ("input.id_type=int", nx.relabel_nodes(graph, str), {}, {"previous": before}),
        ("shares no node", nx.relabel_nodes(graph, lambda node: -1 - node), {}, {"previous": before}),
    ):
        with pytest.raises(InputError, match=message):
            run_on(other, out, settings, **options)
        assert not out.exists()
    first_day = run_on(graph, out, previous=str(tmp_path / "missing"), previous_optional=True)
    assert not first_day.has("drift") and "starts a new space" in first_day.manifest.warnings[0]
