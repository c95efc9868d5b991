"""Keep a sub-resource's servers the same as those in its state."""

from operator import attrgetter

from infrastructure.drivers import Power
from resources.models import Resource, Server
from terraform_ops.models import Deployment, StateVersion
from tfengine.masking import SENSITIVE
from tfengine.servers import StateServer, servers_in
from tfengine.states import State

_BATCH = 500
_UPDATED = ["address", "hostname", "region", "size", "private_ip", "public_ip", "power_status"]
_UPDATED_VALUES = attrgetter(*_UPDATED)


def record_servers(version: StateVersion, resource: Resource, masked: State) -> int:
    """Returns how many there are. A moved server keeps its record; a replaced one gets another."""
    known = {_key(one.resource_handler_svr_id, one.address): one for one in resource.server_set.live()}
    found = {_key(one.id, one.address): one for one in servers_in(masked)}
    new, changed = [], []
    for key, described in found.items():
        if server := known.pop(key, None):
            before = _UPDATED_VALUES(server)
            if _UPDATED_VALUES(_filled(server, described, version)) != before:
                changed.append(server)
        else:
            new.append(_filled(_placeholder(version.deployment, resource, described), described, version))
    for gone in known.values():
        gone.status, gone.power_status = Server.Status.HISTORICAL, Power.UNKNOWN
    Server.objects.bulk_update(known.values(), ["status", "power_status"], batch_size=_BATCH)
    Server.objects.bulk_update(changed, _UPDATED, batch_size=_BATCH)
    Server.objects.bulk_create(new, batch_size=_BATCH)
    return len(found)


def _key(identifier: str, address: str) -> str:
    return identifier.lower() if identifier and SENSITIVE not in identifier else address


def _placeholder(deployment: Deployment, resource: Resource, described: StateServer) -> Server:
    handler = deployment.resource_handler
    return Server(
        global_id=Server.new_global_id(),
        hostname=described.id or described.address,
        resource=resource,
        group_id=resource.group_id,
        owner_id=resource.owner_id,
        environment_id=deployment.environment_id,
        cloud=described.cloud,
        resource_handler=handler if handler and handler.type == described.cloud else None,
        resource_handler_svr_id=described.id,
    )


def _filled(server: Server, described: StateServer, version: StateVersion) -> Server:
    # An onboarded or rolled-back state may be far older than the last sync.
    is_news = server.last_synced is None or (version.run_id and version.created > server.last_synced)
    server.address, server.region = described.address, described.region or server.region
    told = {"hostname": described.name, "size": described.size}
    told |= {"private_ip": described.private_ip, "public_ip": described.public_ip}
    for field, value in told.items():
        if value and (is_news or SENSITIVE in value):
            setattr(server, field, value)
    # Power changes outside Terraform, so the cloud's word stands once we have had it.
    if server.is_placeholder and described.is_running is not None:
        server.power_status = Power.ON if described.is_running else Power.OFF
    return server
