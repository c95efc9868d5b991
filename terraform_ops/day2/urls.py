from django.urls import path

from terraform_ops.day2.changing import RETRY, UPDATE, UPGRADE
from terraform_ops.day2.upgrades import apply_harmless, preview_upgrades
from terraform_ops.views import day2, upgrades

RESOURCE, BLUEPRINT = "resources/<str:global_id>/", "catalog/<str:global_id>/deployments/"
urlpatterns = [
    path(f"{RESOURCE}update/", day2.change, {"action": UPDATE}, name="update-resource"),
    path(f"{RESOURCE}upgrade/", day2.change, {"action": UPGRADE}, name="upgrade-resource"),
    path(f"{RESOURCE}retry/", day2.change, {"action": RETRY}, name="retry-order"),
    path(f"{RESOURCE}check-drift/", day2.start_now, name="check-drift"),
    path(f"{RESOURCE}put-back/", day2.start_now, {"action": UPDATE}, name="put-back"),
    path(f"{RESOURCE}timeline/", day2.timeline, name="resource-timeline"),
    path(f"{RESOURCE}repin/", day2.repin_part, name="repin"),
    path(BLUEPRINT, upgrades.deployments, name="blueprint-deployments"),
    path(f"{BLUEPRINT}preview/", upgrades.start, {"action": preview_upgrades}, name="preview-upgrades"),
    path(f"{BLUEPRINT}upgrade/", upgrades.start, {"action": apply_harmless}, name="apply-upgrades"),
]
