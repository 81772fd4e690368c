"""The project, installed in a new environment outside the checkout, runs a chapter."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.install


def wheel(folder):
    """The working tree, by way of a source distribution."""
    subprocess.run([sys.executable, "-m", "uv", "build", ROOT, "--out-dir", folder], check=True)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """The last commit."""
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_runs_a_chapter(source, tmp_path):
    def run(*command):
        subprocess.run(command, cwd=tmp_path, check=True)

    # Only the declared dependencies, at the pinned versions.
    run(sys.executable, "-m", "venv", "env")
    pins = ROOT / "requirements.txt"
    run("env/bin/pip", "install", "--quiet", "--no-compile", "-c", pins, source(tmp_path))
    run("env/bin/dpcr", "run", "real_data", "-p", "train_size", "80", "--out", "result")

    manifest = json.loads((tmp_path / "result/manifest.json").read_text())
    assert manifest["parameters"]["train_size"] == 80
    page = (tmp_path / "result/real_data.html").read_text(encoding="utf-8")
    assert "<table>" in page
    assert 'src="data:image/png' in page
    assert list(tmp_path.glob("result/figures/real_data-*.pdf"))
