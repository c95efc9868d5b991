from django.urls import path

from accounts.sign_on import views

urlpatterns = [
    path("sign-on/", views.start, name="sign-on"),
    path("sign-on/callback/", views.callback, name="sign-on-callback"),
]
