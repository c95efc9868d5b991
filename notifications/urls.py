from django.urls import path

from notifications import views

urlpatterns = [
    path("admin/notifications/", views.notification_list, name="notifications"),
    path("admin/notifications/test-email/", views.try_email, name="test-email"),
    path("admin/notifications/<slug:global_id>/retry/", views.send_again, name="retry-notification"),
    path("admin/webhooks/<slug:global_id>/", views.webhook_page, name="webhook"),
    path("admin/webhooks/<slug:global_id>/test/", views.try_webhook, name="test-webhook"),
    path("profile/emails/", views.email_choices, name="email-choices"),
]
