"""The methods paragraph of a leaderboard, a comparison or grades, as text, LaTeX and BibTeX.

It states only what the store records. Where something was not recorded, it says so.
"""

from collections.abc import Iterator
from typing import NamedTuple

from rejudge.db.records import FUNCTION_SUFFIX
from rejudge.engine.reports.markup import escape_latex
from rejudge.engine.reports.result import split_filters
from rejudge.engine.reports.table import percent
from rejudge.engine.results.comparison.result import Comparison
from rejudge.engine.results.grades.result import Grades
from rejudge.engine.results.leaderboard.result import Leaderboard, is_calibrated
from rejudge.engine.results.provenance import Provenance, VoteCounts
from rejudge.engine.sampling.head_to_head import describe_gap, describe_points
from rejudge.engine.support.text import join_truncated, one_line, pluralize

WithMethods = Leaderboard | Comparison | Grades

_FOR_THE_AUTHOR = (
    "[To add: who the reviewers were, and how they were recruited.]",
    "[To add: what they were paid.]",
    "[To add: how they gave consent, and any ethics review.]",
)
"""Places for what only the author knows. A page, which is sent as it is, has none."""

_UNJUDGED_EFFECT = "which its results leave out or represent by answers that were since replaced"


class _Article(NamedTuple):
    """Where in its journal an article is. The fields are BibTeX's."""

    volume: int
    number: int
    pages: str
    doi: str


class _Reference(NamedTuple):
    """An article in a journal, or a paper at a conference."""

    key: str
    """Users' papers cite it, so it never changes."""
    authors: tuple[str, ...]
    """Each as "Family, Given"."""
    title: str
    year: int
    venue: str
    article: _Article | None = None

    @property
    def short(self) -> str:
        """The citation in running text, such as "Dubois et al., 2024"."""
        families = [author.partition(",")[0] for author in self.authors]
        names = f"{families[0]} et al." if len(families) > 2 else " and ".join(families)
        return f"{names}, {self.year}"

    @property
    def full(self) -> str:
        """The line in a list of references."""
        place = ""
        if self.article:
            volume, number, pages, doi = self.article
            place = f" {volume}({number}):{pages.replace('--', '-')}. doi:{doi}"
        return f"{self.short}. {self.title}. {self.venue}{place}."

    @property
    def bibtex(self) -> str:
        """The entry for a .bib file."""
        kind, place = "inproceedings", {"booktitle": self.venue}
        if self.article:
            kind, place = "article", {"journal": self.venue, **self.article._asdict()}
        authors = " and ".join(self.authors)
        fields = {"author": authors, "title": f"{{{self.title}}}", **place, "year": self.year}
        lines = ",\n".join(f"  {name} = {{{value}}}" for name, value in fields.items())
        return f"@{kind}{{{self.key},\n{lines}\n}}\n"


_ALPACA_LENGTH = _Reference(
    key="dubois2024length",
    authors=("Dubois, Yann", "Liang, Percy", "Hashimoto, Tatsunori B."),
    title="Length-Controlled AlpacaEval: A Simple Debiasing of Automatic Evaluators",
    year=2024,
    venue="First Conference on Language Modeling",
)
_PPI = _Reference(
    key="angelopoulos2023ppi",
    authors=("Angelopoulos, Anastasios N.", "Duchi, John C.", "Zrnic, Tijana"),
    title="PPI++: Efficient Prediction-Powered Inference",
    year=2026,
    venue="The Annals of Applied Statistics",
    article=_Article(volume=20, number=3, pages="2235--2252", doi="10.1214/26-AOAS2215"),
)
_BETTING = _Reference(
    key="waudbysmith2020estimating",
    authors=("Waudby-Smith, Ian", "Ramdas, Aaditya"),
    title="Estimating Means of Bounded Random Variables by Betting",
    year=2024,
    venue="Journal of the Royal Statistical Society Series B",
    article=_Article(volume=86, number=1, pages="1--27", doi="10.1093/jrsssb/qkad009"),
)


class _Sentence(NamedTuple):
    text: str
    """The sentence without its full stop."""
    cites: _Reference | None = None


def methods_paragraph(result: WithMethods) -> str:
    """Return the paragraph as one line of plain text."""
    sentences = []
    for text, cites in _sentences(result):
        sentences.append(_closed(f"{text} ({cites.short})" if cites else text))
    return one_line(" ".join(sentences))


def methods_text(result: WithMethods) -> str:
    """Return the paragraph, and under it the works that it cites."""
    works = [work.full for work in _references(result)]
    paragraph = " ".join([methods_paragraph(result), *_places_to_fill(result)])
    return "\n\n".join([paragraph, *works]) + "\n"


def methods_latex(result: WithMethods) -> str:
    """Return the paragraph as LaTeX, with a sentence on each line."""
    lines = []
    if _references(result):
        lines.append("% For the BibTeX entries, run the same command with -o FILE.bib.")
    for text, cites in _sentences(result):
        citation = rf"~\cite{{{cites.key}}}" if cites else ""
        lines.append(f"{escape_latex(text)}{citation}." if cites else escape_latex(_closed(text)))
    lines += [rf"\textbf{{{escape_latex(place)}}}" for place in _places_to_fill(result)]
    return "\n".join(lines) + "\n"


def methods_bibtex(result: WithMethods) -> str:
    """Return an entry for each work that the paragraph cites."""
    entries = [work.bibtex for work in _references(result)]
    return "\n".join(entries) or "% The methods paragraph of this result cites nothing.\n"


def _closed(sentence: str) -> str:
    return sentence if sentence.endswith(("?”", ".”")) else f"{sentence}."


def _places_to_fill(result: WithMethods) -> tuple[str, ...]:
    facts = result._provenance
    has_votes = facts.votes.votes or facts.audit.votes or facts.head_to_head.votes
    has_labels = isinstance(result, Grades) and any(row.n_votes for row in result.rows)
    return _FOR_THE_AUTHOR if has_votes or has_labels else ()


def _references(result: WithMethods) -> list[_Reference]:
    return list(dict.fromkeys(cites for _, cites in _sentences(result) if cites))


def _sentences(result: WithMethods) -> Iterator[_Sentence]:
    if isinstance(result, Leaderboard):
        yield from _leaderboard_sentences(result._with_display_names())
    elif isinstance(result, Grades):
        yield from _grades_sentences(result._with_display_names())
    else:
        yield from _comparison_sentences(result._with_display_names())
    _, has_all_votes = split_filters(result.filters)
    if has_all_votes:
        yield _Sentence(
            "Votes that were cast with the judge's verdict in view were counted as if they were "
            "blind, which favors the judge"
        )
    yield _Sentence(f"Results were computed with rejudge {result.version}")


def _leaderboard_sentences(board: Leaderboard) -> Iterator[_Sentence]:
    facts = board._provenance
    models = pluralize(sum(not row.is_baseline for row in board.rows), "model")
    opponent = f"against {board.baseline}" if board.baseline else "in pairwise comparisons"
    yield _Sentence(f"We evaluated {models} {opponent} on {_prompts(facts, board.filters)}")
    yield from _question_sentences(facts)
    if board.judge:
        yield _judge_sentence(board)
        failed = f", and failed on {board.failed_pairs:,} more" if board.failed_pairs else ""
        yield _Sentence(f"It scored {pluralize(board.pairs, 'pair')} in all{failed}")
        if facts.unjudged_answers:
            answers = pluralize(facts.unjudged_answers, "current answer")
            yield _Sentence(f"It has no verdict on {answers}, {_UNJUDGED_EFFECT}")
    yield _Sentence("A win rate is the mean share of a pair won, with a tie as a half")
    if not board.baseline:
        yield _Sentence("Ratings are Bradley-Terry strengths on the Elo scale, with a mean of 1000")
    if any(row.weighted_win_rate for row in board.rows):
        yield _Sentence("The weighted win rate counts each verdict by its strength")
    yield from _length_sentences(board)

    if is_calibrated(board):
        yield from _vote_sentences(facts.audit, "drawn at random", board.judge)
        yield _calibration_sentence(board)
    elif facts.votes.votes:
        yield from _vote_sentences(facts.votes, "", board.judge)
        if board.judge:
            yield _Sentence("These votes enter only the reviewed win rate, in place of verdicts")
    else:
        yield _Sentence("No person voted on these pairs, so the results are the judge's alone")

    yield _Sentence("Intervals are 95% and clustered by prompt")
    if is_calibrated(board) or board.judge is None:
        yield _Sentence("They assume a fixed number of votes, and allow for no stopping rule")


def _grades_sentences(result: Grades) -> Iterator[_Sentence]:
    facts = result._provenance
    models = pluralize(len(result.rows), "model")
    scale = _on_scale(result.scale)
    yield _Sentence(
        f"We evaluated {models} on {_prompts(facts, result.filters)}, grading each answer {scale}"
    )
    yield from _question_sentences(facts)
    if result.judge:
        yield _judge_sentence(result)
        graded = pluralize(sum(row.n for row in result.rows), "answer")
        lacking = sum(row.n_failed + row.n_unjudged for row in result.rows)
        left_out = f", and its means leave out {lacking:,} that have no grade" if lacking else ""
        yield _Sentence(f"It graded {graded}{left_out}")

    if facts.audit.votes:
        yield from _vote_sentences(facts.audit, "drawn at random", result.judge, "answer")
    elif labels := sum(row.n_votes for row in result.rows):
        yield _Sentence(f"People labelled {pluralize(labels, 'answer')}, in no random sample")
    else:
        yield _Sentence("No person labelled these answers, so the results are the judge's alone")
    if any(row.calibrated for row in result.rows):
        strata = " and post-stratified on the judge's grade" if result.judge else ""
        yield _Sentence(
            "Calibrated estimates are of what the reviewers would say of every answer, from each "
            f"model's own labels, weighted by their chances of being drawn{strata}"
        )
    yield _Sentence("Intervals are 95%, clustered by conversation, and allow for no stopping rule")

    if result.fail_under is not None:
        yield _Sentence(
            f"People's labels were tested against {result._bar} by betting, with an error of 5% "
            "on either side however often they are looked at",
            _BETTING,
        )
        yield _Sentence(
            "Where that was open, the judge's interval decided unless the labels contradicted it, "
            "and missing answers and grades counted against a pass"
        )
        yield _Sentence(" ".join(result.gate).removesuffix("."))


def _comparison_sentences(result: Comparison) -> Iterator[_Sentence]:
    facts = result._provenance
    prompts = _prompts(facts, result.filters)
    yield _Sentence(f"We compared {result.a} with {result.b}, which both answered {prompts}")
    is_on_pairs = result._scale.arity == 2
    if not is_on_pairs:
        yield _Sentence(
            f"Each answer was graded by itself {_on_scale(result._scale.name)}, and the two "
            "answers to a prompt were set against each other as better, the same or worse"
        )
    yield from _question_sentences(facts)
    if result.n_missing:
        missing = pluralize(result.n_missing, "further prompt")
        yield _Sentence(f"We counted {missing} that only {result.b} answered as lost by {result.a}")
    if result.judge_lead:
        yield _judge_sentence(result)
        routes = {
            "direct": "comes from its verdicts on the two side by side",
            "baseline": f"is the difference of the two win rates against {result.baseline}",
            "grades": "is the mean difference of its two grades",
            "ratings": "is the win rate that the two models' Bradley-Terry ratings predict",
        }
        count = pluralize(result.judge_lead.n, "prompt")
        yield _Sentence(
            f"The judge's estimate {routes[result.judge_lead.basis]}, on {count}, "
            "with a 95% interval clustered by prompt"
        )
        if result.n_unjudged:
            unjudged = pluralize(result.n_unjudged, "prompt")
            yield _Sentence(
                f"It has no verdict on the current answers to {unjudged}, {_UNJUDGED_EFFECT}"
            )
        if result.judge_lead.length_controlled:
            yield from _length_sentences(result)

    if facts.head_to_head.votes:
        noun = result._scale.noun
        drawn = f"from {_voted_cases(result)} drawn at random"
        yield from _vote_sentences(facts.head_to_head, drawn, result.judge, noun, "Head to head")
    if facts.audit_lead or result.calibrated_win_rate:
        drawn = "drawn at random from all that the judge saw"
        yield from _vote_sentences(facts.audit, drawn, result.judge, opening="In the audit")
        yield _calibration_sentence(result)
    yield from _revision_sentences(result)
    yield from _stopping_sentences(result)
    yield _Sentence(_outcome(result))


def _revision_sentences(result: Comparison) -> Iterator[_Sentence]:
    """Say all that was done to the sample besides voting on it once."""
    facts = result._provenance
    direct = result.head_to_head

    def were(count: int, noun: str) -> str:
        return f"{pluralize(count, noun)} {'was' if count == 1 else 'were'}"

    if direct and direct.n_identical:
        yield _Sentence(
            f"On {pluralize(direct.n_identical, 'prompt')} the two answers were identical, and "
            "counted as a tie without a vote"
        )
    if direct and direct.n_skipped:
        yield _Sentence(
            f"{were(direct.n_skipped, 'drawn pair')} left without a blind vote, and counted "
            "against each claim that was tested"
        )
    revisions = []
    if direct and direct.n_changed:
        revisions.append(f"{were(direct.n_changed, 'vote')} changed")
    if facts.excluded_after_draw:
        revisions.append(f"{were(facts.excluded_after_draw, 'drawn prompt')} excluded")
    if revisions:
        yield _Sentence(
            f"Afterwards, {' and '.join(revisions)}; a decision had to hold both before and after"
        )
    if facts.taken_back_votes:
        yield _Sentence(f"{were(facts.taken_back_votes, 'imported vote')} taken back")
    if facts.outdated_votes:
        items = pluralize(facts.outdated_votes, result._scale.noun)
        yield _Sentence(f"Votes on {items} that were drawn for another sample were not used")


def _stopping_sentences(result: Comparison) -> Iterator[_Sentence]:
    margin = describe_points(result.margin, result._scale)
    if result._provenance.audit_lead:
        yield _Sentence(
            "The stopping rule was a 95% interval for the calibrated lead that holds at every look "
            f"(a normal mixture boundary), which had to exclude zero or lie within {margin} of it"
        )
    elif result.head_to_head:
        yield _Sentence(
            "The stopping rule was a sequential test by betting, which stays valid however often "
            "the votes are looked at",
            _BETTING,
        )
        is_on_pairs = result._scale.arity == 2
        yield _Sentence(
            "It names a winner at a two-sided error of 5%, or equivalence within "
            f"{margin} of {'50%' if is_on_pairs else 'zero'} by two one-sided tests of 5% each"
        )
        score = "A tie counts as a half" if is_on_pairs else "It tests the difference of the labels"
        yield _Sentence(
            f"{score}, and all votes on one prompt, by any reviewer and on any turn of its "
            "conversation, are averaged and count as one"
        )


def _voted_cases(result: Comparison) -> str:
    assert result.head_to_head is not None
    n = result.head_to_head.n
    items_per_prompt = 2 // result._scale.arity
    has_turns = result._provenance.head_to_head.pairs > items_per_prompt * n
    return pluralize(n, "conversation" if has_turns else "prompt")


def _outcome(result: Comparison) -> str:
    scale = result._scale
    finding = {
        "a": f"{result.a} better",
        "b": f"{result.b} better",
        "equivalent": f"the two equivalent within {describe_points(result.margin, scale)}",
        "open": "",
    }[result.decision]
    direct = result.head_to_head
    tally = ""
    if direct and (counts := result.people_tally):
        tally = f"; on the {_voted_cases(result)} with votes, {result.a} "
        if direct.lead:
            tally += (
                f"was better on {counts.wins:,}, the same on {counts.ties:,} and worse on "
                f"{counts.losses:,}, and {describe_gap((result.a, result.b), direct.lead, scale)}"
            )
        else:
            tally += (
                f"won {counts.wins:,}, tied {counts.ties:,} and lost {counts.losses:,}, "
                f"and its win rate was {percent(direct.win_rate_where_different)}"
            )
        if direct.n_identical and not direct.lead:
            tally += (
                f", or {percent(direct.win_rate)} with ties for the {direct.n_identical:,} "
                "whose answers were identical"
            )
    if result.decided_by == "people":
        return f"By that rule, people found {finding}{tally}"
    has_votes = direct or result._provenance.audit_lead
    people = "That rule has not reached a decision" if has_votes else "No vote of a person counts"
    if result.decided_by == "judge":
        if result._gap.is_large:
            finding += " on those incomplete verdicts"
        return f"{people}, and the judge alone found {finding}{tally}"
    return f"{people}, and the comparison is open{tally}"


def _on_scale(name: str) -> str:
    return "as a pass or a fail" if name == "pass-fail" else f"on the scale {name}"


def _question_sentences(facts: Provenance) -> Iterator[_Sentence]:
    """Give the criterion's question. On the overall preference, only a queue's is known."""
    if facts.question:
        yield _Sentence(f"The question was “{facts.question}”")
    elif any(counts.shuffled for counts in (facts.votes, facts.audit, facts.head_to_head)):
        yield _Sentence("Reviewers were asked which answer was better, and could call a tie")


def _prompts(facts: Provenance, filters: str) -> str:
    words = facts.describe_prompts()
    if facts.datasets:
        words += f" from {join_truncated(facts.datasets)}"
    if len(facts.categories) > 1:
        words += f" in {len(facts.categories):,} categories ({join_truncated(facts.categories, 8)})"
    # The criterion is given by its question.
    parts = split_filters(filters)[0].split(", ")
    only = ", ".join(part for part in parts if not part.startswith("criterion "))
    return f"{words}, selecting only {only}" if only else words


def _judge_sentence(result: WithMethods) -> _Sentence:
    facts = result._provenance
    origin = f" (configuration {result.judge})"
    if str(result.judge).endswith(FUNCTION_SUFFIX):
        origin = ", which was called on each answer"
    elif not facts.judge_models:
        origin = " (as the imported verdicts name it)"
    orders = ", which saw each pair in both orders" if facts.in_both_orders else ""
    text = f"The judge was {facts.judge_name(result.judge)}{origin}{orders}"
    if facts.training_prompts:
        prompts = pluralize(facts.training_prompts, "prompt")
        text += (
            f". Its guidelines were written from votes on {prompts}, "
            "which are left out of its agreement with reviewers"
        )
    return _Sentence(text)


def _length_sentences(result: Leaderboard | Comparison) -> Iterator[_Sentence]:
    held_equal = "length and markdown" if result.style else "length"
    opening = f"Length-controlled (LC) estimates are predictions at equal {held_equal} from"
    if result.length_control == "alpaca":
        yield _Sentence(f"{opening} AlpacaEval 2's regression, on its instructions", _ALPACA_LENGTH)
    elif result.length_control:
        yield _Sentence(f"{opening} one logistic regression with a shared slope for length")


def _calibration_sentence(result: Leaderboard | Comparison) -> _Sentence:
    opening = "Calibrated estimates are of what the reviewers would say of every pair, by"
    if result.calibration == "ppi":
        return _Sentence(f"{opening} prediction-powered inference (PPI++)", _PPI)
    return _Sentence(
        f"{opening} a regression of their votes on the verdict, the models' strength gap, order "
        "and length, with an offset for each model; their intervals rest on that regression"
    )


def _vote_sentences(
    counts: VoteCounts, drawn: str, judge: str | None, noun: str = "pair", opening: str = "In all"
) -> Iterator[_Sentence]:
    pairs = f"{pluralize(counts.pairs, noun)} {drawn}".rstrip()
    yield _Sentence(
        f"{opening}, {pluralize(counts.reviewers, 'reviewer')} cast "
        f"{pluralize(counts.votes, 'vote')} on {pairs}"
    )
    yield _Sentence(_blindness(counts, judge))
    if noun == "pair":
        yield _Sentence(_shuffling(counts))
    if counts.saw_models:
        votes = pluralize(counts.votes, "vote")
        yield _Sentence(
            f"For {counts.saw_models:,} of the {votes}, the reviewer had been given the models' "
            "names"
        )
    with_judge = counts.with_judge
    if with_judge.rate:
        opening = "Counting a tie as an outcome, the" if noun == "pair" else "The"
        which = "those votes"
        if with_judge.n != counts.votes:
            which = f"the {with_judge.n:,} of those votes that can test it"
        yield _Sentence(f"{opening} judge agreed with {percent(with_judge.rate)} of {which}")
    if counts.between_reviewers.rate:
        yield _Sentence(counts.between_reviewers.between_reviewers())


def _shuffling(counts: VoteCounts) -> str:
    if not counts.shuffled:
        return "Whether the two answers were shown in a random order was not recorded"
    words = "Which answer came first was chosen at random for each pair and reviewer"
    unknown = counts.votes - counts.shuffled
    return (
        f"{words}, though for {unknown:,} of the votes that was not recorded" if unknown else words
    )


def _blindness(counts: VoteCounts, judge: str | None) -> str:
    if counts.blind == counts.votes and counts.saw_models:
        return "No vote was cast with a verdict in view"
    if counts.blind == counts.votes:
        return "All votes were blind" + (", cast without seeing the verdict" if judge else "")
    if counts.in_view == counts.votes:
        return "No vote was blind" + (": the judge's verdict was in view" if judge else "")
    unrecorded = counts.votes - counts.blind - counts.in_view
    if unrecorded == counts.votes:
        return "Whether the votes were blind was not recorded"
    words = f"Blind votes numbered {counts.blind:,}, and those not blind {counts.in_view:,}"
    return f"{words}; for the other {unrecorded:,} it was not recorded" if unrecorded else words
