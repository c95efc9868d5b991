import json

import pytest

from tests.states import block, old_state_of, sample, state_of
from tfengine import state_files
from tfengine.adopt import provider_moves
from tfengine.errors import StateError
from tfengine.servers import servers_in
from tfengine.state_files import check_state, read_state_file
from tfengine.states import State

WEB = block("aws_instance.web", {"id": "i-1"})


def read(document):
    return State.parse(check_state(read_state_file(json.dumps(document).encode())))


@pytest.mark.parametrize(
    ("name", "instances", "servers"),
    [
        ("driftctl-google-v4", 1, []),
        ("ec2-instance", 4, ["aws_instance.this[0]"]),
        ("inframap-aws-v3", 12, ["module.cycloid.aws_instance.batch"]),
        (
            "inframap-azure-linux-v4-trimmed",
            5,
            ["azurerm_linux_virtual_machine.myterraformvm", "azurerm_linux_virtual_machine.myterraformvm2"],
        ),
        ("s3-bucket-failed-tainted", 1, []),
        ("single", 1, ["aws_instance.web"]),
        ("vpc", 19, []),
    ],
)
def test_real_states_give_their_instances_and_servers(name, instances, servers):
    state = read(sample(name)).masked({}, [])
    assert len(list(state.instances())) == instances
    assert [server.address for server in servers_in(state)] == servers


def test_a_version_3_state_gives_full_addresses_and_nested_values():
    flat = {
        "id": "i-1",
        "tags.%": "2",
        "tags.Name": "web",
        "tags.a.b/c": "x",
        "disks.#": "1",
        "disks.7.gb": "8",
    }
    resources = {"aws_instance.web.1": flat, "data.aws_instance.other": {"id": "i-2"}}
    document = old_state_of(resources, path=["root", "app", "inner"])
    web = document["modules"][0]["resources"]["aws_instance.web.1"]
    web["primary"]["tainted"], web["deposed"] = True, [{"id": "i-0"}]
    current, deposed = read(document).instances()
    assert (current.address, current.is_tainted) == ("module.app.module.inner.aws_instance.web[1]", True)
    assert current.attributes == {"id": "i-1", "tags": {"Name": "web", "a.b/c": "x"}, "disks": [{"gb": "8"}]}
    assert (deposed.id, deposed.provider) == ("i-0", "-/aws")


def test_a_version_3_state_is_masked_and_is_not_taken_for_the_stub():
    document = old_state_of({"aws_db_instance.main": {"id": "db", "password": "canary-1"}})
    document["modules"][0]["outputs"] = {"key": {"sensitive": True, "type": "string", "value": "canary-2"}}
    document["backend"] = {"type": "s3", "config": {"secret_key": "canary-3"}}
    assert "canary" not in json.dumps(read(document).masked({}, []).document)


def test_an_elastic_address_and_a_spot_request_are_followed():
    state = state_of(
        block(
            "aws_instance.a", {"id": "i-1", "public_ip": "192.0.2.1", "availability_zone": "us-gov-west-1a"}
        ),
        block("aws_eip.a", {"id": "eip-1", "instance": "i-1", "public_ip": "192.0.2.2"}),
        block("aws_spot_instance_request.b", {"id": "sir-1", "spot_instance_id": "i-2", "tags": None}),
        block("aws_spot_instance_request.unmet", {"id": "sir-2", "spot_instance_id": ""}),
    )
    found = [(server.id, server.public_ip, server.region) for server in servers_in(read(state))]
    assert found == [("i-1", "192.0.2.2", "us-gov-west-1"), ("i-2", "", "")]


def test_a_legacy_azure_machine_gets_its_addresses_from_its_interface():
    interface = {"private_ip_address": "10.0.0.4", "ip_configuration": [{"public_ip_address_id": "/IP"}]}
    state = state_of(
        block("azurerm_virtual_machine.a", {"id": "/vm", "vm_size": "B1", "network_interface_ids": ["/NIC"]}),
        block("azurerm_network_interface.a", {"id": "/nic", **interface}),
        block("azurerm_public_ip.a", {"id": "/ip", "ip_address": "192.0.2.4"}),
    )
    (server,) = servers_in(read(state))
    assert (server.size, server.private_ip, server.public_ip) == ("B1", "10.0.0.4", "192.0.2.4")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_state_as_powershell_saves_it_is_the_same_state(encoding):
    state = state_of(WEB)
    assert read_state_file(json.dumps(state, indent=2).replace("\n", "\r\n").encode(encoding)) == state


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"", "empty"),
        (b"PK\x03\x04\x14\x00", "a saved plan"),
        (b'{"version": 4, "resour', "not whole JSON"),
        (b"\x80\x81\x82\x83\x84", "not JSON text"),
        ([], "not a JSON object"),
        ({"name": "x"}, "no Terraform state"),
        ({"format_version": "1.2", "planned_values": {}}, "a plan"),
        ({"format_version": "1.0", "values": {}}, "terraform show -json"),
        ({"ip": {"value": "x", "type": "string"}}, "terraform output -json"),
        ({"version": 3, "backend": {"type": "s3"}}, "the stub"),
        ({**old_state_of({}), "backend": {"type": "s3"}}, "the stub"),
        ({"encrypted_data": "x", "lineage": "y"}, "encrypted"),
        ({"version": 1, "modules": []}, "version 1"),
        (state_of(), "manages nothing"),
        (state_of({"mode": "managed", "name": "x"}), "resources.0.type"),
        (state_of(WEB, serial="one"), "serial"),
        (state_of(WEB, outputs={"x": 1}), "outputs.x"),
        (state_of(block("a.b", {"id": "\ud800"})), "damaged"),
        ({"version": 3, "lineage": "x", "modules": [{"resources": 5}]}, "damaged"),
    ],
)
def test_what_is_no_state_is_named_with_how_to_get_one(content, named):
    with pytest.raises(StateError, match="terraform state pull") as refusal:
        check_state(read_state_file(content if isinstance(content, bytes) else json.dumps(content).encode()))
    assert named in str(refusal.value)


def test_a_state_past_the_limit_is_refused_unread(monkeypatch):
    monkeypatch.setattr(state_files, "LARGEST_STATE", 1_000_000)
    with pytest.raises(StateError, match="at most 1 MB"):
        read_state_file(b" " * 1_000_001)


def test_a_state_with_no_lineage_gets_the_same_one_each_time():
    state = state_of(WEB, lineage="")
    assert read(state).lineage == read(state).lineage != ""


def test_providers_move_to_the_addresses_that_the_source_uses():
    ours = "registry.terraform.io"
    packages = [f"mirror/{ours}/{name}/1.0.0/linux_amd64" for name in ("datadog/datadog", "hashicorp/aws")]
    named = {"-/datadog", "-/null", "-/terraform", "registry.opentofu.org/hashicorp/aws", "example.com/a/aws"}
    assert provider_moves(named, packages) == {
        "-/datadog": f"{ours}/datadog/datadog",
        "-/null": "hashicorp/null",
        "registry.opentofu.org/hashicorp/aws": f"{ours}/hashicorp/aws",
    }
