import pytest

from tests.api.client import Api


@pytest.fixture
def owner(cast):
    return Api(cast.owner)


@pytest.fixture
def admin(cast):
    return Api(cast.admin)
