"""Sphinx's settings. `make docs` builds from the repository's root, so links work in both."""

import bench

project = "cautious-bench"
release = bench.__version__
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/*"]
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinxarg.ext",
]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
default_role = "code"
smartquotes = False  # which would turn the -- of a flag into a dash
autodoc_default_options = {
    "members": True,
    "exclude-members": "set_fit_request,set_predict_request,set_score_request",
}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_google_docstring = False
napoleon_use_param = napoleon_use_rtype = False  # a shape such as (rows, classes) is no link
napoleon_custom_sections = [("Attributes", "params_style")]

html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = False
