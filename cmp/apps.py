from django.apps import AppConfig


class CmpConfig(AppConfig):
    name = "cmp"

    def ready(self) -> None:
        # Every process that may start a job needs the app, scripts included.
        import cmp.celery  # noqa: F401
