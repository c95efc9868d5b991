from django.urls import path

from terraform_ops.views import inputs, outputs, states

urlpatterns = [
    path("catalog/new/from-source/", inputs.from_source, name="new-from-source"),
    path("catalog/<str:global_id>/build/<str:item_id>/inputs/", inputs.edit_inputs, name="item-inputs"),
    path("resources/<str:global_id>/output/", outputs.output_tab, name="resource-output"),
    path("resources/<str:global_id>/output/state.json", outputs.masked_state, name="masked-state"),
    path("resources/<str:global_id>/output/raw-state/", outputs.raw_state, name="raw-state"),
    path("resources/<str:global_id>/output/reveal/", outputs.reveal, name="reveal-output"),
    path("resources/<str:global_id>/states/", states.versions, name="state-versions"),
    path("resources/<str:global_id>/states/<int:number>/download/", states.download, name="download-state"),
    path(
        "resources/<str:global_id>/states/<int:number>/roll-back/", states.roll_back, name="roll-back-state"
    ),
    path("resources/<str:global_id>/states/forget/", states.forget, name="forget-address"),
    path("resources/<str:global_id>/imports.tf", states.imports, name="import-blocks"),
]
