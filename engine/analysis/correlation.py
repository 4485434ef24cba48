"""How alike two figures rank the models."""

from dataclasses import asdict, dataclass, fields
from fnmatch import fnmatch
from typing import Any

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.derived.as_of import latest_change
from rejudge.db.errors import RejudgeError
from rejudge.db.records import Filters
from rejudge.engine.analysis.leaderboard import Leaderboard, LeaderboardRow
from rejudge.engine.analysis.other_benchmarks import likely_aliases, read_other_benchmarks
from rejudge.engine.stats.correlation import MIN_MODELS, rank_correlations
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.support.text import pluralize, unknown_name_message
from rejudge.engine.version import __version__

ByModel = dict[str, float]


@dataclass(frozen=True, slots=True)
class Correlation:
    x: str
    y: str
    n: int
    """The models that have both figures."""
    spearman: Estimate | None
    kendall: Estimate | None


@dataclass(frozen=True, slots=True)
class Correlations:
    judge: str | None
    filters: str
    as_of: str | None
    version: str
    notes: list[str]
    rows: list[Correlation]
    only_ours: list[str]
    """Our models that the imported figures here do not name; `only_theirs` is the other way round."""
    only_theirs: list[str]

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return asdict(self)


def _our_figures(board: Leaderboard) -> dict[str, ByModel]:
    has_votes = any(row.n_votes for row in board.rows)
    found = {
        key: {
            row.model: value.value
            for row in board.rows
            if isinstance(value := getattr(row, key), Estimate)
        }
        for key in (one.name for one in fields(LeaderboardRow))
        if has_votes or key != "reviewed_win_rate"
    }
    return {key: figures for key, figures in found.items() if figures}


def _named(given: str, names: list[str]) -> list[str]:
    """The figure of that name, else those that fit it as a glob, else those that have all of its words."""
    words = given.casefold().split()
    for found in (
        [name for name in names if name.casefold().split() == words],
        [name for name in names if fnmatch(name.casefold(), given.casefold())],
        [name for name in names if all(word in name.casefold() for word in words)],
    ):
        if found:
            return found
    raise RejudgeError(unknown_name_message("figure", given, names))


def _correlation(x: str, y: str, figures: dict[str, ByModel]) -> Correlation:
    shared = sorted(figures[x].keys() & figures[y].keys())
    values = (np.array([figures[name][model] for model in shared]) for name in (x, y))
    return Correlation(x, y, len(shared), *rank_correlations(*values) or (None, None))


def _name_notes(only_ours: list[str], only_theirs: list[str]) -> list[str]:
    if not (only_ours and only_theirs):
        return []
    likely = [
        f"`rejudge alias '{theirs}' '{ours}'`"
        for theirs, ours in likely_aliases(only_theirs, only_ours).items()
    ]
    return [
        f"{pluralize(len(only_ours), 'model')} of ours not named in these results: {', '.join(only_ours)}.",
        f"{pluralize(len(only_theirs), 'model')} of theirs not among ours: {', '.join(only_theirs)}.",
        f"These may be the same: {', '.join(likely)}."
        if likely
        else "`rejudge alias THEIRS OURS` joins two names.",
    ]


def build_correlations(
    store: Store, board: Leaderboard | None, filters: Filters, x: str | None, y: str | None
) -> Correlations:
    with store.reading():
        others, as_of = read_other_benchmarks(store, filters), latest_change(store)
    ours = (_our_figures(board) if board else {}) | others.graded
    theirs = {
        name + " (imported)" * (name in ours): values for name, values in others.imported.items()
    }
    figures = ours | theirs
    if not theirs and not (x and y):
        raise RejudgeError(
            "There is nothing to correlate with. Import a table with a column of models and columns of figures."
        )
    xs = _named(x, list(figures)) if x else list(ours) or list(theirs)[:1]
    ys = _named(y, list(figures)) if y else list(figures if x else theirs)
    rows = [_correlation(one, another, figures) for another in ys for one in xs if one != another]
    if not rows:
        raise RejudgeError(f"Name two different figures. The store has {', '.join(figures)}.")
    used = {name for row in rows for name in (row.x, row.y)}
    our_models, their_models = (
        {model for name in used & side.keys() for model in side[name]} for side in (ours, theirs)
    )
    only_ours = sorted(our_models - their_models) if their_models else []
    only_theirs = sorted(their_models - our_models) if our_models else []
    notes = _name_notes(only_ours, only_theirs)
    if any(row.spearman is None for row in rows):
        notes.append(
            f"A correlation needs {MIN_MODELS} shared models, whose figures are not all equal."
        )
    if len({row.n for row in rows}) > 1:
        notes.append(
            "Rows with different numbers of models are about different models, and do not compare."
        )
    judge = board.judge if board and used & (ours.keys() - others.graded.keys()) else None
    return Correlations(
        judge, str(filters), as_of, __version__, notes, rows, only_ours, only_theirs
    )
