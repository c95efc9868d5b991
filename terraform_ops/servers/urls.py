from django.urls import path

from infrastructure.drivers import PowerAction
from terraform_ops.views import servers

urlpatterns = [
    path("servers/", servers.server_list, name="servers"),
    path("servers/<str:global_id>/", servers.detail, name="server"),
    path("servers/<str:global_id>/delete/", servers.delete, name="delete-server"),
    *(
        path(f"servers/<str:global_id>/{action}/", servers.power, {"action": action}, name=f"server-{action}")
        for action in PowerAction
    ),
    path("resources/<str:global_id>/servers/", servers.resource_servers, name="resource-servers"),
    path("resource-handlers/<str:global_id>/test/", servers.connection, name="test-connection"),
    path("resource-handlers/<str:global_id>/sync/", servers.sync, name="sync-vms"),
]
