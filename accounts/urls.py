from django.contrib.auth import views
from django.contrib.messages.views import SuccessMessageMixin
from django.urls import path, reverse_lazy

from accounts.profile import revoke_token, show_profile


class ChangePassword(SuccessMessageMixin, views.PasswordChangeView):
    template_name = "accounts/change_password.html"
    success_url = reverse_lazy("catalog")
    success_message = "Your password has been changed."


urlpatterns = [
    path("sign-in/", views.LoginView.as_view(template_name="accounts/sign_in.html"), name="sign-in"),
    path("sign-out/", views.LogoutView.as_view(), name="sign-out"),
    path("password/", ChangePassword.as_view(), name="change-password"),
    path("profile/", show_profile, name="profile"),
    path("profile/tokens/<slug:token_id>/revoke/", revoke_token, name="revoke-token"),
]
