from django.urls import path

from orders import views

urlpatterns = [
    path("orders/", views.order_list, name="orders"),
    path("orders/<str:global_id>/", views.detail, name="order"),
    path("catalog/<str:global_id>/order/", views.order_form, name="order-form"),
    path("resources/<str:global_id>/delete/", views.delete, name="delete-resource"),
]
