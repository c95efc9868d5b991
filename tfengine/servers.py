"""The virtual machines in a state."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tfengine.masking import SENSITIVE
from tfengine.states import Instance, State

_AWS_TYPES = ("aws_instance", "aws_spot_instance_request")
_AZURE_TYPES = ("azurerm_linux_virtual_machine", "azurerm_windows_virtual_machine", "azurerm_virtual_machine")
SERVER_TYPES = (*_AWS_TYPES, *_AZURE_TYPES)
_AWS_REGION = re.compile(r"[a-z]+(-[a-z]+)+-\d+")


@dataclass(frozen=True)
class StateServer:
    """Text is empty where the state does not say."""

    cloud: str
    address: str
    id: str
    name: str
    region: str
    size: str
    private_ip: str
    public_ip: str
    is_running: bool | None = None


def servers_in(state: State) -> Iterator[StateServer]:
    instances = list(state.instances())
    by_id = {instance.id.lower(): instance.attributes for instance in instances if instance.id}
    # An instance's own public_ip is stale once an elastic address has been attached.
    elastic = {
        _text(instance.attributes, "instance", "instance_id"): _text(instance.attributes, "public_ip")
        for instance in instances
        if instance.type in ("aws_eip", "aws_eip_association")
    }
    for instance in instances:
        if instance.type in _AZURE_TYPES:
            yield _azure_server(instance, by_id)
        elif instance.type in _AWS_TYPES and (server := _aws_server(instance, elastic)).id:
            yield server


def _aws_server(instance: Instance, elastic: dict[str, str]) -> StateServer:
    found = instance.attributes
    identifier = _text(found, "id" if instance.type == "aws_instance" else "spot_instance_id")
    tags = found.get("tags_all") or found.get("tags")
    place = _AWS_REGION.search(_text(found, "arn", "availability_zone"))
    return StateServer(
        cloud="aws",
        address=instance.address,
        id=identifier,
        name=SENSITIVE if tags == SENSITIVE else _text(tags, "Name"),
        region=_text(found, "region") or (place[0] if place else ""),
        size=_text(found, "instance_type"),
        private_ip=_text(found, "private_ip"),
        public_ip=elastic.get(identifier) or _text(found, "public_ip"),
        is_running={"running": True, "stopped": False}.get(_text(found, "instance_state")),
    )


def _azure_server(instance: Instance, by_id: dict[str, Any]) -> StateServer:
    found = instance.attributes
    # The legacy type has no addresses of its own: they are on its interface.
    interface_id = _text(found, "primary_network_interface_id") or _first(found, "network_interface_ids")
    interface = by_id.get(str(interface_id).lower(), {})
    public = by_id.get(_text(_first(interface, "ip_configuration"), "public_ip_address_id").lower())
    return StateServer(
        cloud="azure",
        address=instance.address,
        id=_text(found, "id"),
        name=_text(found, "name"),
        region=_text(found, "location"),
        size=_text(found, "size", "vm_size"),
        private_ip=_text(found, "private_ip_address") or _text(interface, "private_ip_address"),
        public_ip=_text(found, "public_ip_address") or _text(public, "ip_address"),
    )


def _text(attributes: Any, *names: str) -> str:
    """The first of these that is set. A masked map is text, and has none."""
    values = map(attributes.get, names) if isinstance(attributes, dict) else ()
    return next((value.replace("\0", "") for value in values if value and isinstance(value, str)), "")


def _first(attributes: dict[str, Any], name: str) -> Any:
    items = attributes.get(name)
    return items[0] if items and isinstance(items, list) else None
