"""Maps that were written for CloudBolt, used as they are."""

import pytest

from infrastructure.models import ResourceHandler
from tests.helpers import SHARED_SAMPLES
from variable_maps.checks import parse_map
from variable_maps.context import build_context, with_handler
from variable_maps.references import parameters_in
from variable_maps.rendering import render_map

SAMPLES = SHARED_SAMPLES / "variable_maps"
# The values of each map, in its own order. A parameter's value is its name in brackets.
EXPECTED = {
    "aws_role_arn": ["arn:aws:iam::1:role/deploy", "AKIA", "a&b/c"],
    "aws_tags": ["Owner O'Neil", "Platform"],
    "azure_storage_account": [
        "rg-dev",
        "<azure_storage_account_name>",
        "<azure_storage_container_name>",
        "<azure_storage_account_replication_type>",
    ],
    "azure_tags": ["Platform", "Owner O'Neil", "<cost_center>"],
    "ec2_inputs": ["<instance_type>", "<ec2_name>"],
    "gcp_sample": ["<gcp_role_name>", "<gcp_user_name>", "<gcp_project_name>"],
    "s3_website_inputs": ["<s3_bucket_name>"],
}


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="The sample maps are not part of the repository.")
def test_every_sample_map_is_accepted_and_rendered_unedited(cast):
    cast.owner.user.last_name = "O'Neil"
    cast.environment.parameters = {"resource_group_arm": "rg-dev"}
    handler = ResourceHandler(
        type="aws", serviceaccount="AKIA", servicepasswd="a&b/c", role_arn="arn:aws:iam::1:role/deploy"
    )

    def values_of(path):
        variable_map = parse_map(path.read_text(encoding="utf-8"))
        answers = {name: f"<{name}>" for name in parameters_in(variable_map)}
        context = build_context(
            parameters=answers, group=cast.group, environment=cast.environment, owner=cast.owner
        )
        return list(render_map(variable_map, with_handler(context, handler)).values())

    assert {path.stem: values_of(path) for path in SAMPLES.glob("*.json")} == EXPECTED
