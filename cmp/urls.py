from django.urls import include, path

urlpatterns = [
    path("api/v3/cmp/", include("api.urls")),
    path("", include("cmp.admin_urls")),
]
