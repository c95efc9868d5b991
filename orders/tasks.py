from celery import shared_task

from orders.expiry import act_on_expiry


@shared_task(name="orders.expire")
def expire() -> None:
    act_on_expiry()
