"""What a reviewer does with tags: gives them, renames them, and makes a criterion of one."""

import re
from collections import Counter
from collections.abc import Mapping

from rejudge.db.connection.store import Store
from rejudge.db.errors import RejudgeError
from rejudge.db.queries import criteria, reviews, tags
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import FROM_TAG, MODEL_LABELLED, Filters, Side, Tag, Vote, split_tags
from rejudge.db.scales import PASS_FAIL
from rejudge.engine import privacy
from rejudge.engine.selection.settings import change_settings, read_settings
from rejudge.engine.support.text import unknown_name_message

__all__ = ["split_tags"]

Proposed = Mapping[str, list[tags.Note]]
TagsByPart = tuple[tuple[str, ...], ...]
"""One reviewer's tags on the answer in each pane, and then those on the pair as a whole."""


def _parts(store: Store, item_id: int, first: Side) -> list[int]:
    parts = tags.parts_of(store, item_id)
    return parts if first == "a" else [parts[1], parts[0], parts[2]]


def own_tags(store: Store, item_id: int, first: Side, reviewer: str) -> TagsByPart:
    """Return a reviewer's tags in an item whose stored side `first` is in pane 1."""
    parts = _parts(store, item_id, first)
    own = [each for each in tags.current_tags(store, parts) if each.tag.reviewer == reviewer]
    return tuple(tuple(each.tag.label for each in own if each.item_id == part) for part in parts)


def set_tags(store: Store, item_id: int, first: Side, reviewer: str, wanted: TagsByPart) -> None:
    """Make these the reviewer's tags in an item. They are laid out as `own_tags` has them."""
    wanted = privacy.redact_typed(store, wanted)
    with store.writing():
        present = own_tags(store, item_id, first, reviewer)
        for part, old, new in zip(_parts(store, item_id, first), present, wanted, strict=True):
            for label in old:
                if label not in new:
                    tags.add_tag(store, part, Tag.read(label, reviewer), is_removed=True)
            for label in new:
                if label not in old:
                    tags.add_tag(store, part, Tag.read(label, reviewer))


def accept_tags(store: Store, proposed: Proposed, names: Mapping[str, str]) -> None:
    """Assign some of a model's tags, as model-labelled. `names` says what to call each."""
    with store.writing():
        for name, own_name in names.items():
            if name not in proposed:
                raise RejudgeError(unknown_name_message("proposed tag", name, list(proposed)))
            for note in proposed[name]:
                tag = Tag(check_name(own_name), note.reviewer, by_model=True)
                tags.add_tag(store, note.about, tag)


def offered_tags(store: Store) -> list[str]:
    """Return the tags in use, commonest first, and then those that the settings offer."""
    used = Counter(each.tag.name for each in tags.all_tags(store, Filters()))
    offered = map(tags.present_names(store), read_settings(store).reasons)
    return list(dict.fromkeys([*(name for name, _ in used.most_common()), *offered]))


def check_name(name: str) -> str:
    """Return a tag's name without spare spaces, or refuse it."""
    names = split_tags(name)
    if len(names) != 1:
        raise RejudgeError(f"'{name}' cannot be a tag, which is some words with no comma.")
    return names[0]


def _uses_of(store: Store, name: str) -> list[tags.Tagged]:
    in_use = tags.all_tags(store, Filters())
    uses = [each for each in in_use if each.tag.name == name]
    if not uses:
        names = sorted({each.tag.name for each in in_use})
        raise RejudgeError(unknown_name_message("tag", name, names))
    return uses


def rename_tag(store: Store, old: str, new: str) -> None:
    """Rename a tag for everyone. If the new name is in use, the two become one."""
    _uses_of(store, old)
    tags.save_renaming(store, old, check_name(new))


def criterion_name(tag: str) -> str:
    """Return the name of the criterion that an answer with this tag fails."""
    return "-".join(["no", *re.findall(r"\w+", tag.lower())])


def plain_question(tag: str) -> str:
    return f"Is the answer free of this fault: {tag}?"


def make_criterion(store: Store, tag: str, question: str) -> None:
    """Make a pass-fail criterion that the tagged answers have failed.

    Nothing passes yet: an answer without the tag may have been read for other faults, or before
    anyone knew of this one. The labels are filed apart from their reviewers' own, so that a random
    draw can still ask them.
    """
    name = criterion_name(tag)
    uses = [each for each in _uses_of(store, tag) if each.model]
    if not uses:
        raise RejudgeError(
            f"'{tag}' is only on whole pairs, so it says of no answer that it fails."
        )
    if name in criteria.in_use(store):
        raise RejudgeError(f"The criterion {name} has labels or grades already.")
    reader = RecordReader(store)
    with store.writing():
        wording = question.strip() or plain_question(tag)
        change_settings(store, {"criteria": {name: wording}, "scale": PASS_FAIL.name})
        for item_id, _, given in uses:
            reviewer = f"{MODEL_LABELLED if given.by_model else given.reviewer} (by tag)"
            fail = Vote(reader.known_item(item_id), reviewer, 0.0, queue=FROM_TAG, blind=False)
            reviews.add_vote(store, item_id, fail._replace(criterion=name, scale=PASS_FAIL))
