import pytest

from tests.api.client import Api
from tests.api.world import World
from tests.servers import file_server


@pytest.fixture
def owner(cast):
    return Api(cast.owner)


@pytest.fixture
def admin(cast):
    return Api(cast.admin)


@pytest.fixture
def world(shop):
    with file_server() as server:
        yield World(shop, server.url)
