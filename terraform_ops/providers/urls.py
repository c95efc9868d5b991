from django.urls import path

from terraform_ops.views import providers

urlpatterns = [
    path("admin/providers/", providers.provider_list, name="providers"),
    path("admin/providers/new/", providers.add, name="add-provider"),
    path("admin/providers/<str:global_id>/", providers.detail, name="provider"),
    path("admin/providers/<str:global_id>/check/", providers.check, name="check-provider"),
    path("admin/providers/<str:global_id>/remove/", providers.remove, name="remove-provider"),
    path("admin/option-sources/<str:global_id>/", providers.option_source, name="option-source"),
]
