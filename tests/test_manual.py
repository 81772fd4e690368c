"""The manual's python and bash samples run, each page in an empty folder of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]


def samples(page):
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    return [token for token in tokens if token.type == "fence" and token.info in ("python", "bash")]


def run_samples(page, folder):
    """Run the samples in order. Python ones share their variables; each bash one has a shell."""
    steps = ["import subprocess", "variables = {'__name__': '__main__'}"]
    for sample in samples(page):
        # The padding makes an error give the line number in the page.
        code = "\n" * (sample.map[0] + 1) + sample.content
        if sample.info == "python":
            steps.append(f"exec(compile({code!r}, {str(page)!r}, 'exec'), variables)")
        else:
            shell = ["bash", "-euo", "pipefail", "-c", code, page.name]
            steps.append(f"subprocess.run({shell!r}, check=True)")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.run(
        [sys.executable, "-c", "\n".join(steps)],
        cwd=folder,
        env=os.environ | {"PATH": path, "MPLBACKEND": "agg"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if samples(page)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_samples_run(page, tmp_path):
    result = run_samples(page, tmp_path)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("language", "last", "works"),
    [("python", "x + 1", True), ("python", "y", False), ("bash", "false | cat\ntrue", False)],
)
def test_a_broken_sample_is_found(tmp_path, language, last, works):
    page = tmp_path / "page.md"
    page.write_text(f"```python\nx = 1\n```\n```text\nnot code\n```\n```{language}\n{last}\n```")
    assert (run_samples(page, tmp_path).returncode == 0) == works
