"""The docs as a site, for `make docs`. Its root is the checkout's, so that the pages' links work in both."""

project = html_title = "Studyline"
extensions = ["myst_parser"]
include_patterns = ["README.md", "CONTRIBUTING.md", "docs/*.md"]
root_doc = "docs/index"
myst_heading_anchors = 4
html_theme = "furo"
html_show_copyright = False
