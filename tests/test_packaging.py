"""Installs into clean environments outside the checkout, and runs the main job there."""

import sys

import pytest
from engine_support import BIN, ROOT, call

from s2g_dist import open_run

pytestmark = pytest.mark.engines


def install(folder, *requirements):
    if not (folder / "env").exists():
        call([BIN / "uv", "venv", "--python", sys.executable, folder / "env"])
    call([BIN / "uv", "pip", "install", "--compile-bytecode", "--python", folder / "env", *requirements])
    return folder / "env/bin"


def main_job(programs, folder, status=0, *more):
    call([programs / "s2g", "generate", "--nodes", 300, "--out", "graph"], cwd=folder)
    command = [programs / "s2g", "run", "graph/edges", "--out", "run", *more]
    environment = {"PYSPARK_PYTHON": str(programs / "python"), "PYTHONPATH": ""}
    return call(command, status, environment, folder)


@pytest.mark.thorough
def test_the_wheel_works_without_engines_and_names_each_missing_extra(tmp_path):
    call([BIN / "uv", "build", "--wheel", "--out-dir", tmp_path, ROOT])
    wheel, locked = next(tmp_path.glob("*.whl")), ["--constraint", ROOT / "requirements.lock"]
    programs = install(tmp_path, wheel, *locked)
    fit = "import s2g_dist, scipy.sparse as s; print(s2g_dist.Struc2Gauss(dim=4).fit_transform(s.eye(9, k=1)).shape)"
    assert call([programs / "python", "-c", fit], cwd=tmp_path, environment={"PATH": ""}).stdout == "(9, 4)\n"
    assert list(tmp_path.glob("env/lib/*/site-packages/s2g_dist/py.typed"))
    assert "'spark' extra" in main_job(programs, tmp_path, 2).stderr
    install(tmp_path, f"{wheel}[spark]", *locked)
    assert "'ray' extra" in main_job(programs, tmp_path, 2).stderr
    assert not (tmp_path / "run").exists()
    install(tmp_path, f"{wheel}[ray]", *locked)
    main_job(programs, tmp_path)
    assert len(open_run(tmp_path / "run")["roles"]) == 300


def test_a_git_url_runs_on_the_lowest_spark(tmp_path):
    """It installs what is committed."""
    programs = install(tmp_path, f"s2g-dist[all] @ git+{ROOT.as_uri()}", "pyspark==3.5.*", "graphframes-py==0.11.*")
    profile = ["--set=profile.enabled=true", f"--set=profile.jars={ROOT / '.jars/spark3'}"]
    main_job(programs, tmp_path, 0, "--set=input.where=source >= 0", *profile)
    run = open_run(tmp_path / "run")
    assert run.manifest["versions"]["pyspark"].startswith("3.5.")
    assert len(run["roles"]) == len(run["profile"]) == 300
