"""The set-up names the same Python versions everywhere, and stops at once on another."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def supported():
    stated = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"]
    first, beyond = map(int, re.fullmatch(r">=3\.(\d+),<3\.(\d+)", stated).groups())
    return f"Python 3.{first} to 3.{beyond - 1}", beyond


@pytest.mark.parametrize("page", ["README.md", "CONTRIBUTING.md", "docs/installing.md", "docs/tutorial.md"])
def test_the_docs_name_the_versions_that_pip_accepts(page):
    assert supported()[0] in (ROOT / page).read_text(encoding="utf-8")


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_refuses_a_newer_python_before_it_sets_anything_up(tmp_path):
    versions, beyond = supported()
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "sitecustomize.py").write_text(f"import sys; sys.version_info = (3, {beyond}, 0)")
    made = subprocess.run(
        ["make", ".venv/installed", f"PYTHON={sys.executable}", "INSTALL=false"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert made.returncode and f"needs {versions}, not 3.{beyond}" in made.stderr
    assert not (tmp_path / ".venv").exists()
