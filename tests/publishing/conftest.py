import pytest

from tests.publishing.visitor import Visitor


@pytest.fixture
def admin(cast, home):
    return Visitor(cast.admin)


@pytest.fixture
def blueprint(shop):
    return shop.blueprint("Web")
