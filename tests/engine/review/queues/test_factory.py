import pytest

from rejudge.engine import RejudgeError
from rejudge.engine.review.queues.factory import QUEUE_KINDS
from tests.samples import verdict, vote


@pytest.mark.slow
@pytest.mark.parametrize("name", QUEUE_KINDS)
def test_a_queue_has_the_name_that_it_is_listed_under(project, name):
    project.load([verdict()])
    assert project.review(queue=name).queue.name == name


def test_with_no_verdicts_the_default_is_all_pairs_and_the_audit_is_refused(project):
    project.load([vote()])
    assert project.review().queue.name == "all"
    assert project.review(queue="disputed").item is None
    with pytest.raises(RejudgeError, match="needs a judge's verdicts"):
        project.review(queue="audit")
