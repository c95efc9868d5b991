from django.urls import path

from catalog import views

urlpatterns = [
    path("catalog/", views.catalog, name="catalog"),
    path("catalog/<str:global_id>/", views.overview, name="blueprint"),
]
