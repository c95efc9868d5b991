from django.urls import path

from resources import views

urlpatterns = [
    path("resources/", views.resource_list, name="resources"),
    path("resources/<str:global_id>/", views.overview, name="resource"),
]
