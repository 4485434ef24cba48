import pytest

from tests.engine.analysis.audits import MODELS
from tests.samples import tournament


@pytest.fixture
def judged(project):
    """A store with three models judged against a baseline on 60 prompts, and no votes."""
    project.load(tournament(prompts=60, models=MODELS, baseline="base"))
    return project
