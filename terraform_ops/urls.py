from django.urls import path

from terraform_ops.views import outputs

urlpatterns = [
    path("resources/<str:global_id>/output/", outputs.output_tab, name="resource-output"),
    path("resources/<str:global_id>/output/state.json", outputs.masked_state, name="masked-state"),
    path("resources/<str:global_id>/output/raw-state/", outputs.raw_state, name="raw-state"),
    path("resources/<str:global_id>/output/reveal/", outputs.reveal, name="reveal-output"),
]
