from django.urls import path

from terraform_ops.views import onboarding

urlpatterns = [
    path("catalog/<str:global_id>/onboard/", onboarding.onboard_page, name="onboard"),
    path("catalog/<str:global_id>/onboard/script.py", onboarding.script, name="onboarding-script"),
    path("resources/<str:global_id>/values/", onboarding.values, name="resource-values"),
    path("resources/<str:global_id>/release/", onboarding.release, name="release-resource"),
]
