from django.contrib.auth import views
from django.urls import path

from accounts.profile import revoke_token, show_profile
from accounts.signing_in import ChangePassword, SignIn

urlpatterns = [
    path("sign-in/", SignIn.as_view(), name="sign-in"),
    path("sign-out/", views.LogoutView.as_view(), name="sign-out"),
    path("password/", ChangePassword.as_view(), name="change-password"),
    path("profile/", show_profile, name="profile"),
    path("profile/tokens/<slug:token_id>/revoke/", revoke_token, name="revoke-token"),
]
