"""The pages that only an admin sees."""

from django.urls import URLPattern, URLResolver, include, path, register_converter
from django.urls.converters import StringConverter

from catalog import editing_views
from cmp.admin_pages import audit, objects, status, views
from cmp.admin_pages.kinds import KINDS
from terraform_ops.views import build


class KindConverter(StringConverter):
    """Matches only our kinds, so that other packages can have pages under /admin/."""

    regex = "|".join(KINDS)


register_converter(KindConverter, "kind")

item_patterns = [
    path("", build.edit_item, name="edit-item"),
    path("remove/", build.remove, name="remove-item"),
    path("earlier/", build.move, {"steps": -1}, name="move-item-earlier"),
    path("later/", build.move, {"steps": 1}, name="move-item-later"),
    path("fetch/", build.fetch, name="fetch-item"),
    path("preview/", build.preview, name="preview-item"),
    path("environments/new/", build.attach, name="attach-environment"),
    path("environments/<str:environment_id>/", build.attach, name="edit-attachment"),
    path("environments/<str:environment_id>/detach/", build.detach, name="detach-environment"),
]
blueprint_patterns: list[URLPattern | URLResolver] = [
    path("edit/", editing_views.edit, name="edit-blueprint"),
    path("copy/", build.copy, name="copy-blueprint"),
    path("retire/", editing_views.retire, name="retire-blueprint"),
    path("restore/", editing_views.restore, name="restore-blueprint"),
    path("parameters/", editing_views.parameters, name="blueprint-parameters"),
    path("build/", build.build_tab, name="blueprint-build"),
    path("build/new/", build.edit_item, name="new-item"),
    path("build/<str:item_id>/", include(item_patterns)),
]
urlpatterns = [
    path("catalog/new/", editing_views.new, name="new-blueprint"),
    path("catalog/<str:global_id>/", include(blueprint_patterns)),
    path("admin/", views.index, name="admin"),
    path("admin/status/", status.status_page, name="status"),
    path("admin/audit/", audit.audit_log, name="audit-log"),
    path("admin/audit/export/", audit.export, name="audit-export"),
    path("admin/settings/", views.miscellaneous_settings, name="miscellaneous-settings"),
    path("admin/variable-maps/new/preview/", views.map_preview, name="preview-new-map"),
    path("admin/variable-maps/<str:global_id>/preview/", views.map_preview, name="preview-map"),
    path("admin/<kind:slug>/", objects.object_list, name="admin-list"),
    path("admin/<kind:slug>/new/", objects.edit, name="admin-new"),
    path("admin/<kind:slug>/<str:global_id>/edit/", objects.edit, name="admin-edit"),
    path("admin/<kind:slug>/<str:global_id>/delete/", objects.delete, name="admin-delete"),
    path("admin/resource-handlers/<str:global_id>/", views.resource_handler, name="resource-handler"),
]
