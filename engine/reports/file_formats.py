"""The formats in which results can be written, and the extensions that stand for them."""

COMMON_FORMATS = ("json", "csv", "markdown", "latex")
COMPARISON_FORMATS = (*COMMON_FORMATS, "methods", "methods-latex", "bibtex")
LEADERBOARD_FORMATS = (*COMPARISON_FORMATS, "html", "alpaca")
PLOT_FORMATS = ("pdf", "svg", "png")
FORMAT_OF_EXTENSION = {
    "json": "json",
    "csv": "csv",
    "md": "markdown",
    "tex": "latex",
    "html": "html",
    "bib": "bibtex",
    **{format: format for format in PLOT_FORMATS},
}
