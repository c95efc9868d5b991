"""What each release stored opens, whole, in this one. The keys in these backups guard nothing."""

from contextlib import ExitStack

import pytest

from catalog.models import ServiceBlueprint
from cmp.catalog_file import load_catalog
from tests.helpers import PASSWORD
from tests.installations import Embedded
from tests.releases.store import FOLDER, SECRET
from tests.services import running_postgres
from tests.stack import Stack


def stored(pattern):
    paths = sorted(FOLDER.glob(pattern))
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


@stored("*.yaml")
def test_a_catalog_file_loads(shop, path):
    load_catalog(path, print)

    item = ServiceBlueprint.objects.get(name="Paused").items()[0]
    assert (item.confirm_plan, item.obstacles()) == (True, [])
    assert [one.title for one in item.wanted_parameters() if one.name == "word"] == ["A word"]


@pytest.mark.full
@stored("*.backup")
@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_backup_is_restored_resumed_and_destroyed(tmp_path, path, database):
    with ExitStack() as running:
        url = running.enter_context(running_postgres()).create_database() if database == "postgresql" else ""
        site = Embedded(Stack(tmp_path / "home", DATABASE_URL=url, REDIS_URL=""))
        site.stack.run("restore", path)
        site.start()
        running.callback(site.stop)
        paused, deployed = (
            one["_links"]["self"]["href"] for one in site.get("orders/")["_embedded"]["orders"]
        )

        assert site.http.post(
            "/api/v3/cmp/apiToken/", json={"username": "ann", "password": PASSWORD}
        ).is_success
        assert site.get(f"{site.part(deployed)}outputs/") == {
            "built": ["één", [1, 2]],
            "token": "(sensitive)",
        }
        site.call("PATCH", f"{site.terraform_job(paused)['_links']['self']['href']}resume/")
        assert site.ended(paused) == "SUCCESS"
        revealed = site.call("POST", f"{site.part(paused)}revealOutput/", {"name": "token"})
        assert revealed.json()["value"] == SECRET

        for order in (deployed, paused):
            assert site.addresses(order) == ["terraform_data.it"]
            assert site.delete(order)["status"] == "SUCCESS"
            assert site.addresses(order) == []
        assert site.ended(site.order("Deployed", word="drie", sizes=[4])) == "SUCCESS"
