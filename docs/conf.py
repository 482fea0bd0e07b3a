"""Builds the manual as a site: make docs"""

import re

import cardzoo

project = "cardzoo"
release = cardzoo.__version__
author = "The cardzoo maintainers"
project_copyright = f"2026, {author}"

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
html_theme = "furo"
html_title = f"{project} {release}"

highlight_language = "text"
myst_heading_anchors = 3
smartquotes_action = "D"  # dashes only: curly quotes would spoil values that readers copy

default_role = "code"  # docstrings use single backticks, as Markdown does
add_module_names = False
autodoc_class_signature = "separated"  # users get objects from the makers, and call no constructor
autodoc_default_options = {"exclude-members": "__init__, __new__"}
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # with their aliases spelled out, they would bury the signatures
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"


def add_sidebar(app, name, source):
    """Makes the sidebar from the index's lists of links, which a code host can show too."""
    if name != "index":
        return
    for section in source[0].split("\n## ")[1:]:
        caption = section.partition("\n")[0]
        pages = re.findall(r"\]\(([\w/-]+)\.md\)", section)
        source[0] += "\n".join(["", "```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```", ""])


def setup(app):
    app.connect("source-read", add_sidebar)
