"""What goes into a paper: LaTeX tables, plots, the methods paragraph, and display names."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from rejudge.engine import RejudgeError, render
from tests.samples import outputs, tournament, verdict, vote

AWKWARD_NAMES = ("a_b&c%$x$#", "[β]--{~^\\}", "モデル🙂é", "*<script>")


def test_a_latex_table_has_a_label_a_readable_caption_and_the_best_in_bold(audited, run):
    run("alias", "dog", "--display", "Ours (large)")
    board = audited.leaderboard()
    source = render(board, "latex")
    table = source[source.index(r"\begin{table}") :]
    assert r"\label{tab:leaderboard}" in table
    assert r"Win rates (\%) against ant on 40 prompts, as judged by owl" in table
    assert board.as_of.short in source
    assert board.as_of.short not in table
    assert "dog" not in table
    line = next(line for line in table.splitlines() if "Ours (large)" in line)
    best = max(row.win_rate.value for row in board.rows)
    assert rf"\textbf{{{best:.1f}}}" in line
    column = [line.split("&")[3] for line in table.splitlines() if "&" in line]
    assert sum(r"\textbf" in cell for cell in column) == 1


def test_display_names_leave_data_files_alone_and_can_be_removed(audited, run):
    assert "dog is shown as Ours" in run("alias", "dog", "--display", "Ours").stdout
    assert "Ours" in run("agreement", "--format", "latex").stdout
    for format in ("json", "csv"):
        assert "Ours" not in run("leaderboard", "--format", format).stdout
    assert "both be shown as 'Ours'" in run("alias", "cat", "--display", "Ours", code=1).stderr
    assert "Did you mean dog?" in run("alias", "dogg", "--display", "X", code=1).stderr
    assert "--display NAME" in run("alias", "dog", "Ours", code=1).stderr
    assert audited.display_names() == {"dog": "Ours"}
    run("alias", "dog", "--display", "")
    assert audited.display_names() == {}


@pytest.mark.slow
@pytest.mark.skipif(shutil.which("pdflatex") is None, reason="TeX is not installed")
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_tables_and_methods_compile_whatever_the_names(project, run, packages):
    project.load(tournament(models=AWKWARD_NAMES))
    review = project.review(compare=AWKWARD_NAMES[:2], reviewer="r_1")
    for _ in range(10):
        review.vote(1)
    compare = ["compare", *AWKWARD_NAMES[:2]]
    commands = [["leaderboard"], ["agreement"], compare]
    body = [run(*command, "--format", "latex").stdout for command in commands]
    body += [run(*command, "--format", "methods-latex").stdout for command in commands[::2]]
    run(*compare, "-o", "works.bib")
    Path("paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}"
        + "\n"
        + "\\clearpage\n".join(body)
        + r"Table~\ref{tab:leaderboard}\bibliographystyle{plain}\bibliography{works}\end{document}",
        encoding="utf-8",
    )
    tex = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"]
    for command in (tex, ["bibtex", "paper"], tex, tex):
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stdout
    assert not re.search("undefined|multiply", done.stdout)
    assert "Waudby-Smith" in Path("paper.bbl").read_text()


def test_methods_name_the_judges_model_the_reviewers_and_the_agreement(audited):
    text = render(audited.leaderboard(calibration="ppi"), "methods")
    agreement = audited.agreement().agreement.value
    for words in (
        "3 models against ant on 40 prompts in 2 categories (even, odd)",
        "owl (as the imported verdicts name it)",
        "2 reviewers cast 40 votes",
        "All votes were blind",
        f"the judge agreed with {agreement:.1f}%",
        "(Angelopoulos et al., 2026)",
        "no stopping rule",
    ):
        assert words in text


def test_works_are_cited_as_published_under_keys_that_do_not_change(audited):
    board = audited.leaderboard(calibration="ppi")
    assert render(board, "methods").endswith(
        "The Annals of Applied Statistics 20(3):2235-2252. doi:10.1214/26-AOAS2215.\n"
    )
    entries = render(board, "bibtex")
    for words in ("@article{angelopoulos2023ppi,", "pages = {2235--2252}", "year = {2026}"):
        assert words in entries


def test_methods_name_the_model_that_was_served(project):
    project.load([verdict(n, served_model="owl-2025-01") for n in range(3)])
    text = render(project.leaderboard(), "methods")
    assert "The judge was owl-2025-01 (configuration owl)" in text
    assert "No person voted" in text


def test_methods_do_not_call_votes_blind_unless_they_were_recorded_so(project):
    project.load([verdict(n) for n in range(5)])
    project.load([vote(n) for n in range(5)], sample="random")
    for result in (project.leaderboard(), project.compare("ant", "bee")):
        text = render(result, "methods")
        assert "Whether the votes were blind was not recorded" in text
        assert "the judge agreed with 100.0%" in text


@pytest.mark.parametrize("baseline", ["ant", "bee"])
def test_a_comparison_sets_votes_against_verdicts_on_the_same_side(project, baseline):
    project.load([verdict(n, baseline=baseline) for n in range(8)])
    project.load([vote(n, "model_a" if n < 6 else "model_b") for n in range(8)], sample="random")
    assert "the judge agreed with 75.0%" in render(project.compare("bee", "ant"), "methods")


def test_methods_and_plot_of_votes_alone_have_no_judge(votes_only):
    result = votes_only.compare("old", "new")
    text = render(result, "methods")
    assert "judge" not in text.replace("rejudge", "")
    for words in ("1 reviewer cast 25 votes", "sequential test by betting", "found new better"):
        assert words in text
    [panel] = [panel for panel in result._panels()[1:] if panel.rows]
    assert panel.axis_label == "Win rate of old against new (%)"
    assert panel.rows == [("People (n = 25)", {"people": result.head_to_head.win_rate})]


def test_a_lead_through_a_baseline_is_not_drawn_as_a_win_rate(project):
    project.load(tournament(baseline="ant"))
    result = project.compare("dog", "bee")
    [panel] = [panel for panel in result._panels()[1:] if panel.rows]
    assert panel.even == 0
    assert panel.rows[0].points == {"judge": result.judge_lead.raw}
    text = render(result, "methods")
    assert "difference of the two win rates against ant" in text
    assert "stopping rule" not in text


@pytest.mark.slow
@pytest.mark.parametrize("command", ["leaderboard", "compare dog ant", "agreement"])
def test_plots_are_a_column_wide_with_text_as_text(audited, run, command):
    for extension in ("pdf", "svg", "png"):
        run(*command.split(), "-o", f"plot.{extension}")
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")
    pdf = Path("plot.pdf").read_bytes()
    assert b"/MediaBox [ 0 0 234 " in pdf
    assert b"/FontFile2" in pdf
    text = "".join(ElementTree.parse("plot.svg").getroot().itertext())
    assert ("Calibrated" if command == "leaderboard" else "judge") in text.replace("Judge", "judge")
    run(*command.split(), "-o", "again.pdf")
    assert Path("again.pdf").read_bytes() == pdf


@pytest.mark.slow
def test_names_in_a_plot_stay_text_and_are_never_drawn_as_boxes(project, run):
    project.load(tournament(prompts=5, models=AWKWARD_NAMES))
    svg = ElementTree.fromstring(render(project.leaderboard(), "svg"))
    assert set(AWKWARD_NAMES) <= set(svg.itertext())
    assert "--display NAME" in run("leaderboard", "-o", "plot.pdf", code=1).stderr
    assert not Path("plot.pdf").exists()


def run_without(modules, *words):
    """Run a command in a new process, in which these modules cannot be imported."""
    code = (
        f"import sys; sys.modules.update(dict.fromkeys({modules})); "
        "from rejudge.tui.cli import cli; cli()"
    )
    return subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True)


def test_without_matplotlib_the_error_names_the_extra(audited):
    error = run_without(["matplotlib"], "leaderboard", "-o", "plot.pdf").stderr
    assert error == "Error: Plots need matplotlib: pip install 'rejudge[plot]'\n"
    assert not Path("plot.pdf").exists()
    page = run_without(["matplotlib"], "leaderboard", "--format", "html").stdout
    assert "pip install" not in page
    assert "<table" in page


def test_a_table_needs_no_slow_library(audited):
    slow = ["matplotlib", "jinja2", "scipy.stats"]
    assert r"\toprule" in run_without(slow, "leaderboard", "--format", "latex").stdout


def test_a_comparison_with_no_evidence_has_no_plot(project):
    project.load([*outputs("new"), *outputs("old")])
    result = project.compare("new", "old")
    with pytest.raises(RejudgeError, match="nothing to plot"):
        render(result, "svg")
    assert "No vote of a person counts, and the comparison is open" in render(result, "methods")


def test_every_result_is_a_table_in_a_notebook_and_gives_flat_records(project):
    models = ("<b>x</b>", "bee", "cat", "dog", "eel")
    project.load(tournament(prompts=12, models=models))
    project.load([vote(a=models[0])])
    results = [
        project.leaderboard(),
        project.compare(*models[:2]),
        project.agreement(),
        project.correlate("win_rate", "rating"),
        project.status(),
    ]
    for result in results:
        page = result._repr_html_()
        assert "<table" in page
        assert "<b>" not in page
        records = json.loads(json.dumps(result.to_records()))
        assert len({tuple(record) for record in records}) == 1
        assert not any(isinstance(value, list | dict) for r in records for value in r.values())
        assert not any(key.startswith("_") for key in [*records[0], *result.to_dict()])
    assert "&lt;b&gt;x&lt;/b&gt;" in results[0]._repr_html_()
    assert results[0].to_records()[0]["win_rate"] == results[0].rows[0].win_rate.value


def test_methods_describe_the_audit_beside_a_head_to_head_that_decides(audited):
    review = audited.review(compare=("dog", "cat"), reviewer="direct")
    for _ in range(12):
        review.vote(1)
    comparison = audited.compare("dog", "cat")
    assert comparison.calibrated_win_rate
    methods = render(comparison, "methods")
    assert "Head to head, 1 reviewer cast 12 votes" in methods
    assert "In the audit," in methods
    assert "Calibrated estimates are of" in methods
