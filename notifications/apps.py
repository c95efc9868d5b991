from django.apps import AppConfig


class NotificationsConfig(AppConfig):
    name = "notifications"

    def ready(self) -> None:
        from jobs.handlers import LISTENERS, register
        from notifications.events import job_moved
        from notifications.sending import SendNotification

        register(SendNotification())
        LISTENERS.append(job_moved)
