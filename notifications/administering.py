"""What an admin can do with webhooks and notifications, beyond editing them."""

from django.conf import settings
from django.db import transaction

from accounts.administering import require_admin
from accounts.models import UserProfile
from common.errors import Refused
from common.models import AuditEvent
from notifications.messages import message_for_a_test
from notifications.models import Notification, Webhook
from notifications.sending import queue_attempt, queue_message


def send_test(webhook: Webhook, by: UserProfile) -> Notification:
    require_admin(by)
    if not webhook.is_active:
        raise Refused(f"{webhook} is turned off. Make it active first.")
    return queue_message(message_for_a_test(by), webhook=webhook)


def send_test_email(by: UserProfile) -> Notification:
    require_admin(by)
    if not settings.EMAIL_HOST:
        raise Refused("Email is off. Set TERRASHELF_SMTP_URL and TERRASHELF_EMAIL_FROM, and restart.")
    if not by.user.email:
        raise Refused("You have no email address. Add one under Admin > Users.")
    return queue_message(message_for_a_test(by), recipient=by)


@transaction.atomic
def send_again(notification: Notification, by: UserProfile) -> None:
    require_admin(by)
    failed = Notification.objects.filter(pk=notification.pk, status=Notification.Status.FAILURE)
    if not failed.update(status=Notification.Status.PENDING, attempts=0, error=""):
        raise Refused("Only a notification that has failed can be sent again.")
    notification.refresh_from_db()
    queue_attempt(notification)


def reveal_signing_key(webhook: Webhook, by: UserProfile) -> str:
    require_admin(by)
    AuditEvent.record(by.user, "signing key revealed", webhook)
    return webhook.signing_key
