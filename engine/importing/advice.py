"""What to tell someone whose file cannot be read as it is: what it has, and a command to try.

Everything here is a guess from names and values. A guess is only ever shown, never applied, and a
command is shown only if it reads the file's first rows.
"""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import PurePath
from typing import Any

from rejudge.db.errors import Message, Option
from rejudge.db.records import Answer, Vote
from rejudge.engine.formats.kit.grades import is_word
from rejudge.engine.formats.kit.options import ImportOptions
from rejudge.engine.formats.kit.row import Row, quoted
from rejudge.engine.formats.kit.winners import WinnerMap, is_number, plain_meaning, spelling
from rejudge.engine.importing.account import is_filled
from rejudge.engine.importing.rivals import Rivalry
from rejudge.engine.support.text import escape_controls, join_truncated, normalize_name, one_line

_TEXT = "(?:output|response|completion|answer|reply|generation|summary|text|candidate)"
_SIDE = "(?:model|system|hyp|hypothesis|candidate)"
_MODEL = "(?:model|system|generator|bot)"
_USUAL_NAMES = {
    "instruction": "instruction|prompt|question|query|input|request|user(?:message|input)?"
    "|(?:src|source)(?:text)?",
    "question_id": "questionid|qid|promptid",
    "output_a": f"{_TEXT}(?:a|0|1|left)|(?:a|left|first){_TEXT}?|chosen|{_SIDE}[a01]{_TEXT}",
    "output_b": f"{_TEXT}(?:b|1|2|right)|(?:b|right|second){_TEXT}?|rejected|{_SIDE}[b12]{_TEXT}",
    "model_a": f"{_MODEL}(?:a|0|1|left)(?:id|name)?|(?:a|left|first){_MODEL}"
    f"|{_SIDE}[a01](?:model)?(?:id|name)",
    "model_b": f"{_MODEL}(?:b|1|2|right)(?:id|name)?|(?:b|right|second){_MODEL}"
    f"|{_SIDE}[b12](?:model)?(?:id|name)",
    "winner": "(?:human|overall|gold|final)?"
    "(?:winner|label|preference|preferred|choice|vote|verdict|better|decision|outcome|result)|score"
    "|(?:which|who).*(?:better|best|won|wins|prefer.*)",
    "reviewer": "reviewer|evaluator|rater|labell?er|voter|worker(?:id)?|annotatorid",
    "judge": "judge|judgemodel",
    "output": f"(?:model)?{_TEXT}|prediction",
    "generator": "generator|model(?:id|name)?|version",
}
"""For each of our columns, what others call it, in the form that `normalize_name` gives."""
_PAIR_COLUMNS = tuple(name for name in _USUAL_NAMES if name not in ("output", "generator"))
_ANSWER_COLUMNS = ("instruction", "question_id", "output", "generator")

_TIME_COLUMN = re.compile(".*(?:date|time|timestamp|edat)|when")

_TOKEN_MEANINGS = {
    **dict.fromkeys(["a", "1", "left", "first", "true", "yes"], "model_a"),
    **dict.fromkeys(["b", "2", "right", "second", "false", "no"], "model_b"),
    **dict.fromkeys(["tie", "both", "neither", "equal", "equally", "same"], "tie"),
}
_USUAL_CODES = (
    {"1": "model_a", "2": "model_b", "3": "tie", "1.5": "tie"},
    {"0": "model_a", "1": "model_b", "2": "tie", "0.5": "tie"},
    {"-1": "model_a", "1": "model_b", "0": "tie"},
)
_SLIDER = {"<0": "model_a", ">0": "model_b"}
_NO_GUESS = "MEANING"
_MAX_WINNER_VALUES = 12
_MAX_COLUMNS = 30
_MAX_EXAMPLES = 5
_AS_VOTES = Option("kind", "votes")
_AS_ANSWERS = Option("kind", "answers")

RIVALS = "two rows would replace each other"
RECORDS = "records"
"""What stands for a path when the rows are in memory."""


@dataclass(frozen=True, slots=True)
class Invocation:
    """What an import was given to read, so that messages can be in the same terms."""

    paths: tuple[str, ...]
    """As the user wrote them. Empty for records in memory."""
    file_count: int = 1
    """How many files are behind the paths."""

    def name_of(self, path: PurePath) -> str:
        """Return what messages call a file."""
        return escape_controls(str(path)) if self.paths else RECORDS

    def repeat_with(self, options: ImportOptions, more: Sequence[Option]) -> Message:
        """Return the call, or the command, that imports the same again with more options."""
        command: list[Option] = []
        for name, value in merged_options(options, []).items():
            values = value if isinstance(value, tuple) else [value]
            command += [Option(name, each) for each in values]

        keywords = merged_options(options, more)
        method = "import_files" if self.paths else "import_records"
        arguments = [repr(path) for path in self.paths] or [RECORDS]
        arguments += [f"{name}={value!r}" for name, value in keywords.items()]
        offer = _Offer(f"project.{method}({', '.join(arguments)})")
        offer.paths = self.paths
        offer.options = [*command, *more]
        return offer


def merged_options(options: ImportOptions, more: Sequence[Option]) -> dict[str, Any]:
    """Return the keywords of an import that has more options."""
    keywords: dict[str, Any] = {}
    for option in fields(options):
        value = getattr(options, option.name)
        if value and option.name != "dry_run":
            keywords[option.name] = value
    for name, value in more:
        if isinstance(value, Mapping):
            value = {**keywords.get(name, {}), **value}
        keywords[name] = value
    return keywords


class _Offer(Message):
    """A call that imports something. A front end that spells options gets a whole command."""

    paths: tuple[str, ...]
    options: list[Option]

    def spelt(self, spell: Callable[[Option], str]) -> str:
        if spell is Option.as_keyword or not self.paths:
            return str(self)
        start = shlex.join(["rejudge", "import", *self.paths])
        return one_line(" ".join([start, *map(spell, self.options)]))


@dataclass(frozen=True, slots=True)
class Adviser:
    """Gives advice on one file, from its first rows."""

    path: str
    rows: Sequence[Row]
    options: ImportOptions
    invocation: Invocation
    try_out: Callable[[Sequence[Row], Sequence[Option]], str | None]
    """Reads rows with more options, and returns what stops it, if anything."""

    def on_unknown_layout(self) -> str:
        """Return why the file fits no format, with its columns, their values and a command."""
        columns = list(self.rows[0].cells)
        lines = ["its columns fit no known format. They are:"]
        for column in columns[:_MAX_COLUMNS]:
            lines.append(f"  {one_line(column)}: {self._describe_values(column)}")
        if len(columns) > _MAX_COLUMNS:
            lines.append(f"  and {len(columns) - _MAX_COLUMNS:,} more")
        guessed = self._pair_options() or self.grade_options() or self._answer_options()
        if guessed and not self._problem_with(guessed):
            return Message("\n".join(lines), "\n", self._offer(guessed))
        return Message(
            "\n".join(lines),
            "\nName its columns with ",
            Option("columns", {"THEIRS": "OURS"}),
            ". Answers need instruction and output. "
            "Their grades go in grade. "
            "Pairs need instruction, model_a, model_b, output_a, output_b and winner. ",
            Option("constants", {"COLUMN": "VALUE"}),
            " fills in one that is missing.",
        )

    def on_unknown_winner(self, column: str, their_name: str, row: Row) -> str:
        """Return the values of a column of winners, and a command that explains them."""
        adviser = replace(self, rows=[*self.rows, row])
        guessed = adviser._winner_options(column, include_plain=column.startswith("g"))
        if column == "winner":
            guessed += self._decider_options(self._guess_columns(_PAIR_COLUMNS))
        values = self._describe_values(column, _MAX_WINNER_VALUES)
        return Message(
            f"The column {one_line(their_name)} has {values}.\n", adviser._offer(guessed)
        )

    def on_rivals(self, rivalry: Rivalry) -> str:
        """Ask what two rows are that decide one thing, with the options that keep them apart."""
        record = rivalry.record
        role = "reviewer" if isinstance(record, Vote) else "judge"
        advice: list[str | Option] = [
            f"{self.path}, {rivalry.row.place}: {one_line(getattr(record, role))} has already "
            f"decided this in {rivalry.earlier_place}, and only one of the two would count. "
            "Nothing was imported."
        ]
        # A column with few values, such as a round, says more than one that numbers the rows.
        columns = sorted(rivalry.columns, key=lambda column: len(self._values(column)))
        if columns:
            advice.append(f" They differ in {one_line(join_truncated(columns))}.")
        rows = self.rows if rivalry.row in self.rows else [*self.rows, rivalry.row]
        times = [column for column in columns if _TIME_COLUMN.fullmatch(normalize_name(column))]
        for column in [column for column in columns if column not in times][:1]:
            for ours in ("turn", "question_id", "criterion", role):
                option = Option("columns", {column: ours})
                if ours not in rivalry.row.cells and not self.try_out(rows, [option]):
                    advice += [f"\n  If that is the {ours.removesuffix('_id')}, add ", option, "."]
            only = Option("where", {column: spelling(rivalry.row.cells[column])})
            if len(self._values(column)) < len(rows) and not self.try_out(rows, [only]):
                advice += ["\n  To read only some rows, add for example ", only, "."]
        if isinstance(record.item, Answer):
            samples = Option("repeats", "samples")
            if not self.try_out(rows, [samples]):
                advice += ["\n  If the answers are samples, which all count, add ", samples, "."]
        runs = Option("repeats", "runs")
        if times and isinstance(record, Vote):
            dated = Option("columns", {times[0]: "voted_at"})
            if not self.try_out(rows, [dated, runs]):
                return Message(*advice, "\n  If the newer is to count, add ", dated, " ", runs, ".")
        return Message(*advice, "\n  If the lower row is to count, add ", runs, ".")

    def on_unread_winners(self, unread: Sequence[str], *, on_one_line: bool) -> str | None:
        """Return advice if a column that was not read seems to say who won."""
        column = self._guess_columns(_PAIR_COLUMNS).get("winner")
        guessed = self._pair_options()
        if column in (None, "score") or column not in unread or not guessed:
            return None
        values = self._values(column)
        meanings = self._guess_meanings(column)
        unexplained = [value for value in values if meanings.get(value) == _NO_GUESS]
        if len(values) > _MAX_WINNER_VALUES or len(unexplained) > len(values) / 2:
            return None
        described = self._describe_values(column, _MAX_WINNER_VALUES)
        return Message(
            f"the column {one_line(column)} seems to say who won, with {described}.",
            " " if on_one_line else "\n",
            self._offer(guessed, on_one_line=on_one_line),
        )

    def _values(self, column: str) -> Counter[str]:
        cells = [
            (row.cells if column in row.cells else _leaves(row.cells)).get(column)
            for row in self.rows
        ]
        return Counter(spelling(cell) for cell in cells if is_filled(cell))

    def _describe_values(self, column: str, most: int = _MAX_EXAMPLES) -> str:
        values = [one_line(quoted(value)) for value, _ in self._values(column).most_common()]
        if not values:
            return "nothing"
        are_long = any(len(value) > 30 for value in values[:most])
        return join_truncated(values, 1 if are_long else most)

    def _guess_columns(self, ours: Sequence[str]) -> dict[str, str]:
        """Return the file's likely column for each of ours that it seems to have."""
        unused = sorted(_leaves(self.rows[0].cells), key=normalize_name)
        guesses = {name: name for name in ours if name in unused}
        unused = [column for column in unused if column not in guesses]
        if "prompt" in unused:
            unused.remove("prompt")
            guesses.setdefault("instruction", "prompt")
        # A score is the winner only where nothing else is.
        unused.sort(key="score".__eq__)
        for name in ours:
            pattern = _USUAL_NAMES[name]
            fitting = [column for column in unused if re.fullmatch(pattern, normalize_name(column))]
            if fitting and name not in guesses:
                guesses[name] = fitting[0]
                unused.remove(fitting[0])
        return guesses

    def _pair_options(self) -> list[Option]:
        """Return the options that make a pair table of the file, if it seems to hold pairs."""
        guesses = self._guess_columns(_PAIR_COLUMNS)
        has_prompt = "instruction" in guesses or "question_id" in guesses
        has_outputs = "output_a" in guesses and "output_b" in guesses
        has_models = "model_a" in guesses and "model_b" in guesses
        if not has_prompt or not (has_outputs or has_models):
            return []
        # The pair table reads `prompt` as it is.
        guessed = _map_options(
            {ours: theirs for ours, theirs in guesses.items() if theirs != "prompt"}
        )
        for column, name in (("model_a", "A"), ("model_b", "B")):
            if column not in guesses:
                guessed.append(Option("constants", {column: name}))
        if "winner" in guesses:
            guessed += self._winner_options(guesses["winner"])
            guessed += self._decider_options(guesses)
        # Prodigy keeps the rows that its annotator turned down.
        if "_view_id" in self.rows[0].cells and self._values("answer").keys() > {"accept"}:
            guessed.append(Option("where", {"answer": "accept"}))
        return guessed

    def grade_options(self) -> list[Option]:
        """Return the options that make a table of grades, if a column has passes and fails."""
        guesses = self._guess_columns(("instruction", "question_id", "output", "judge", "reviewer"))
        columns = self.rows[0].cells
        if "item" in columns and "instruction" not in guesses:
            guesses.setdefault("question_id", "item")
        values = {column: self._values(column) for column in columns if column != "judge"}
        graded = [column for column, cells in values.items() if cells and all(map(is_word, cells))]
        if not graded or guesses.keys().isdisjoint(("instruction", "question_id")):
            return []
        return _map_options(guesses | {"grade": graded[0]}) + self._decider_options(guesses)

    def _answer_options(self) -> list[Option]:
        """Return the options that make answers or prompts of the file."""
        guesses = self._guess_columns(_ANSWER_COLUMNS)
        if "instruction" not in guesses or "output" not in guesses:
            return []
        may_be_references = normalize_name(guesses["output"]) == "answer" and not self.options.kind
        return _map_options(guesses) + ([_AS_ANSWERS] if may_be_references else [])

    def _decider_options(self, guesses: dict[str, str]) -> list[Option]:
        options = self.options
        is_named = ("judge" in guesses) != ("reviewer" in guesses)
        if is_named or options.kind or options.judge or options.reviewer or options.sample:
            return []
        return [_AS_VOTES]

    def _guess_meanings(self, column: str, *, include_plain: bool = False) -> dict[str, str]:
        """Return a guess at each value that is not understood as it is."""
        guesses = self._guess_columns(_PAIR_COLUMNS)
        understood = {"model_1", "model_2", "tie", "error"} if include_plain else set()
        for side in ("model_a", "model_b"):
            understood.update(self._values(guesses.get(side, side)))
        values = [value for value in self._values(column) if value not in understood]
        numbers = {value for value in values if is_number(value)}
        code = next((code for code in _USUAL_CODES if numbers <= code.keys()), {})
        explained = WinnerMap(self.options.winners)

        meanings = {}
        if not (code or self.options.winners) and any(value[0] == "-" for value in numbers):
            meanings = dict(_SLIDER)
            explained = WinnerMap(_SLIDER)
        for value in sorted(values):
            plain = plain_meaning(value)
            if explained.meaning(value) or (plain and not include_plain):
                continue
            guess = code.get(value) if value in numbers else plain or _guess_word(value)
            meanings[value] = guess or _NO_GUESS
        return meanings

    def _winner_options(self, column: str, *, include_plain: bool = False) -> list[Option]:
        meanings = self._guess_meanings(column, include_plain=include_plain)
        shown = dict(list(meanings.items())[:_MAX_WINNER_VALUES])
        return [Option("winners", shown)] if shown else []

    def _problem_with(self, guessed: list[Option]) -> str | None:
        """Try some options. Rivals are no fault of theirs, and get a question of their own."""
        filled = []
        for name, value in guessed:
            if name == "winners" and isinstance(value, Mapping):
                value = {key: ours.replace(_NO_GUESS, "tie") for key, ours in value.items()}
            filled.append(Option(name, value))
        problem = self.try_out(self.rows, filled)
        return None if problem == RIVALS else problem

    def _offer(self, guessed: list[Option], *, on_one_line: bool = False) -> Message:
        """Return a command with the options that were given and these, if it works."""
        problem = self._problem_with(guessed)
        if problem:
            return Message(
                "Name the winners' column with ",
                Option("columns", {"THEIRS": "winner"}),
                ", and its values with ",
                Option("winners", {"THEIRS": "OURS"}),
                ". There is also this to put right: ",
                problem,
            )
        advice: list[str | Option] = [
            "Check the guesses in this command, and add ",
            Option("dry_run", True),
            " to try it",
        ]
        mappings = [option.value for option in guessed if isinstance(option.value, Mapping)]
        if any(_NO_GUESS in mapping.values() for mapping in mappings):
            advice.append(f". For {_NO_GUESS}, put model_a, model_b, tie or failed")
        if _AS_VOTES in guessed:
            advice += [". If a model decided, make it ", Option("kind", "verdicts")]
        if _AS_ANSWERS in guessed:
            references = Option("kind", "references")
            advice += [". If these are the right answers, and no model's, make it ", references]
        command = self.invocation.repeat_with(self.options, guessed)
        return Message(*advice, ": " if on_one_line else ":\n  ", command)


def _leaves(cells: dict[str, Any]) -> dict[str, Any]:
    """Return a row's cells, with the values of an object in its place, as `--map` names them."""
    leaves: dict[str, Any] = {}
    for column, cell in cells.items():
        if isinstance(cell, dict):
            leaves |= {f"{column}.{key}": value for key, value in cell.items()}
        else:
            leaves[column] = cell
    return leaves


def _guess_word(value: str) -> str | None:
    """Guess what a phrase such as `b-is-slightly-better` means, by the first side that it names."""
    tokens = re.findall(r"[a-z]+|\d+", value.lower())
    meanings = [_TOKEN_MEANINGS[token] for token in tokens if token in _TOKEN_MEANINGS]
    if not meanings or not {"worse", "loses", "not", "n"}.isdisjoint(tokens):
        return None
    return "tie" if "tie" in meanings else meanings[0]


def _map_options(guesses: dict[str, str]) -> list[Option]:
    mapping = {theirs: ours for ours, theirs in guesses.items() if ours != theirs}
    return [Option("columns", mapping)] if mapping else []
