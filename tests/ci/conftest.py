import pytest

from tests.support.forge import Forge
from tests.support.github_api import GitHubApi


@pytest.fixture
def forge(project):
    """A repository whose main has been measured."""
    project.history(2)
    with GitHubApi(project.repository.removeprefix("github.com/")) as api:
        yield Forge(project, api)
