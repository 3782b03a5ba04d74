"""The manual's links, and its examples for the shell and Python. tests/language runs those of the language."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*/README.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def blocks(name, language):
    text = (ROOT / "docs" / name).read_text(encoding="utf-8")
    found = [body for kind, body in FENCE.findall(text) if kind == language]
    assert found
    return found


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def links(page):
    """Each relative link, as the file and the anchor."""
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        yield (page.parent / path if path else page).resolve(), anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def output_of(command, folder):
    path = f"{Path(os.environ['ARRAYJIT_BINARY']).parent}:{os.environ['PATH']}"
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": 120}
    return subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, **options).stdout


@pytest.fixture
def folder(tmp_path):
    """Where the reader has saved the program of the first page."""
    (tmp_path / "nearest.aj").write_text(*blocks("getting-started.md", "aj"))
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_leads_to_every_page():
    assert {page.resolve() for page in ROOT.glob("docs/*.md")} <= {target for target, _ in links(ROOT / "README.md")}


@pytest.mark.parametrize("name", ["getting-started.md", "cli.md"])
def test_commands_print_what_is_shown(name, folder):
    _, *steps = re.split(r"^\$ ", "".join(blocks(name, "console")), flags=re.MULTILINE)
    assert steps
    for step in steps:
        command, shown = step.split("\n", 1)
        assert output_of(["sh", "-c", command], folder) == shown


def test_the_first_python_prints_what_its_comment_shows(folder):
    (script,) = blocks("getting-started.md", "python")
    assert output_of([sys.executable, "-B", "-c", script], folder) == script.rpartition("# ")[2]


def test_the_operators_recipes_work(tmp_path, monkeypatch):
    probe, fill = blocks("operating.md", "sh")
    if "avx2" in Path("/proc/cpuinfo").read_text():
        assert output_of(["sh", "-ec", probe], tmp_path).endswith("y: i64 = 45\n")
    assert "kernels: 3 entries" in output_of(["sh", "-ec", fill], tmp_path)

    (tmp_path / "fleet.yaml").write_text(*blocks("operating.md", "yaml"))
    monkeypatch.setenv("ARRAYJIT_CACHE_DIR", str(tmp_path / "kernels"))
    serve = ["arrayjit", "bench", "model.aj", "--config", "fleet.yaml"]
    assert "started native_cc" in output_of([*serve, "N=256", "--backend", "cc"], tmp_path)
    assert "kernels: 3 entries" in output_of(["arrayjit", "cache"], tmp_path)
    log = output_of([*serve, "N=100"], tmp_path)
    assert "with 4 threads" in log and "info: compile" in log and "warning" not in log
