"""Talk to a resource handler's cloud, with only what the handler holds."""

from infrastructure.drivers.base import CloudError, Driver, Machine, Power, PowerAction
from infrastructure.models import ResourceHandler

__all__ = ["CloudError", "Driver", "Machine", "Power", "PowerAction", "driver_for"]


def driver_for(handler: ResourceHandler) -> Driver:
    # The SDKs are slow to import, and most processes never need them.
    if handler.type == ResourceHandler.Type.AWS:
        from infrastructure.drivers.aws import AwsDriver

        return AwsDriver(handler)
    from infrastructure.drivers.azure import AzureDriver

    return AzureDriver(handler)
