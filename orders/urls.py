from django.urls import path

from orders import governance_views, views
from orders.approving import approve_order, deny_order

urlpatterns = [
    path("orders/", views.order_list, name="orders"),
    path("orders/<str:global_id>/", views.detail, name="order"),
    path("catalog/<str:global_id>/order/", views.order_form, name="order-form"),
    path("resources/<str:global_id>/delete/", views.delete, name="delete-resource"),
    path("waiting/", governance_views.waiting, name="waiting"),
    path(
        "orders/<str:global_id>/approve/",
        governance_views.decide,
        {"action": approve_order},
        name="approve-order",
    ),
    path("orders/<str:global_id>/deny/", governance_views.decide, {"action": deny_order}, name="deny-order"),
    path("groups/", governance_views.group_list, name="groups"),
    path("groups/<str:global_id>/", governance_views.group_page, name="group"),
    path("resources/<str:global_id>/expiry/", governance_views.change_expiry, name="change-expiry"),
    path(
        "resources/<str:global_id>/protect/",
        governance_views.protect,
        {"is_protected": True},
        name="protect-resource",
    ),
    path(
        "resources/<str:global_id>/unprotect/",
        governance_views.protect,
        {"is_protected": False},
        name="unprotect-resource",
    ),
]
