from celery import shared_task

from cmp import retention


@shared_task(name="cmp.clean_up")
def clean_up() -> None:
    retention.clean_up()
