"""The docs' examples run, their commands parse, their links lead somewhere, and their tables are current."""

import re
import runpy
import shlex
from pathlib import Path

import pytest

import cardzoo
from cardzoo.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
GENERATOR = runpy.run_path(str(ROOT / "docs" / "generate.py"))


def blocks(page, *languages):
    found = re.findall(r"^```(\S*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return [code for language, code in found if language in languages]


def examples(page):
    return blocks(page, "python")


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.stem)
@pytest.mark.slow
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for number, example in enumerate(examples(page)):
        (file := tmp_path / f"example_{number}.py").write_text(example, encoding="utf-8")
        exec(compile(example, file, "exec"), names)


def commands(page):
    typed = "".join(blocks(page, "sh", "text", "")).replace("\\\n", "")
    lines = re.findall(r"^(?:\.venv/bin/)?cardzoo ([a-z].*)", typed, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.stem)
def test_commands_parse(page):
    for name, *arguments in commands(page):
        main.commands[name].make_context(name, arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("name", GENERATOR["PAGES"])
def test_generated_tables_are_current(name):
    path, text = GENERATOR["page"](name)
    assert path.read_text(encoding="utf-8") == text, "run python docs/generate.py"


def test_the_citation_names_this_version():
    assert f"\nversion: {cardzoo.__version__}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")
