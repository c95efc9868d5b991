"""A real HTTP receiver and a real mail server, on loopback."""

import json
from contextlib import contextmanager
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller

from accounts.administering import save_object
from catalog.models import ServiceBlueprint
from notifications.models import Webhook
from tests.orders.rows import resource_of, set_fields
from tests.servers import HOST, Server
from tests.stack import free_port

SECRET_PATH = "/services/T0/hunter2"


class Receiver(Server):
    """Answers with each of `statuses` in turn, and then with 200."""

    def __init__(self):
        super().__init__(None, None)
        self.statuses, self.received = [], []

    def content(self, request, body):
        self.received.append((request.headers, body))
        return self.statuses.pop(0) if self.statuses else 200, {"Location": f"{self.url}/elsewhere"}, b"ok"

    @property
    def messages(self):
        return [json.loads(body) for _, body in self.received]

    @property
    def titles(self):
        return [message["title"] for message in self.messages]


class Mailbox:
    def __init__(self):
        self.emails, self.refusals = [], {}

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.refusals.get(address):
            return self.refusals[address].pop(0)
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.emails.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        return "250 OK"

    def take_recipients(self):
        found = sorted(address.partition("@")[0] for addresses, _ in self.emails for address in addresses)
        self.emails.clear()
        return found


@contextmanager
def mail_server(**options):
    """Yields its mailbox and its port."""
    controller = Controller(Mailbox(), hostname=HOST, port=free_port(), server_hostname="tests", **options)
    controller.start()
    try:
        yield controller.handler, controller.port
    finally:
        controller.stop()


@pytest.fixture
def receiver():
    server = Receiver()
    with server.running():
        yield server


@pytest.fixture
def webhook(cast, receiver):
    webhook = Webhook(name="Ops", url=receiver.url + SECRET_PATH)
    save_object(webhook, cast.admin)
    return webhook


@pytest.fixture
def mailbox(cast, settings):
    for person in vars(cast).values():
        if hasattr(person, "user"):
            set_fields(person.user, email=f"{person.username}@example.com")
    with mail_server() as (mailbox, port):
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = HOST, port
        settings.DEFAULT_FROM_EMAIL = "Terrashelf <shelf@example.com>"
        yield mailbox


@pytest.fixture
def resource(cast):
    return resource_of(ServiceBlueprint.objects.create(name="Web"), cast)
