"""Stores what this release writes, for later ones to open: python -m tests.releases.store

Run it once for each release that changes a format, and never rewrite the files of an earlier one.
"""

import base64
import io
import json
import tempfile
from importlib.metadata import version
from pathlib import Path
from zipfile import ZipFile

FOLDER = Path(__file__).parent
SECRET = "stored-canary"
SOURCE = """
variable "word" { type = string }
variable "sizes" { type = list(number) }
variable "token" { sensitive = true }
resource "terraform_data" "it" { input = [var.word, var.sizes] }
output "built" { value = terraform_data.it.output }
output "token" {
  value     = var.token
  sensitive = true
}
"""


def catalog():
    with ZipFile(archive := io.BytesIO(), "w") as source:
        source.writestr("main.tf", SOURCE)
    item = {
        "name": "Main",
        "source": {"zip": "source.zip", "base64": base64.b64encode(archive.getvalue()).decode()},
        "variable_maps": ["Token"],
        "inputs": {"word": {"label": "A word"}},
        "environments": ["dev"],
        "rate": 2.5,
    }
    return {
        "groups": [{"name": "Platform", "quota": {"resources": 10}}],
        "users": [
            {"username": "ann", "password": {"env": "TEST_PASSWORD"}, "roles": {"Platform": ["approver"]}}
        ],
        "parameters": [{"name": "token", "type": "PWD"}],
        "environments": [{"name": "dev", "parameters": {"token": SECRET}}],
        "variable_maps": [{"name": "Token", "map": {"TF_VAR_token": "{{ token }}"}}],
        "blueprints": [
            {"name": name, "build_items": [{**item, "confirm_plan": pauses}]}
            for name, pauses in (("Deployed", False), ("Paused", True))
        ],
    }


def store(root):
    from tests.helpers import wait_for
    from tests.installations import installed

    backup, catalog_file = (FOLDER / f"{version('terrashelf')}.{end}" for end in ("backup", "yaml"))
    assert not backup.exists(), f"{backup.name} is stored already. Raise the version first."
    with installed("embedded", root, TERRASHELF_HOSTNAME="worker", DATABASE_URL="", REDIS_URL="") as site:
        (root / "catalog.json").write_text(json.dumps(catalog()))
        site.stack.run("load", root / "catalog.json")
        assert site.ended(site.order("Deployed", word="één", sizes=[1, 2])) == "SUCCESS"
        paused = site.order("Paused", word="twee", sizes=[3])
        wait_for(lambda: site.terraform_job(paused)["status"] == "PAUSED")
        site.stack.run("backup", backup, "--no-engines", "--no-providers")
        catalog_file.write_text(site.stack.run("dump").stdout)


if __name__ == "__main__":
    import os

    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    with tempfile.TemporaryDirectory() as directory:
        store(Path(directory))
