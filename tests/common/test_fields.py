import pytest
from cryptography.fernet import Fernet
from django.core.exceptions import FieldError, ImproperlyConfigured

from accounts.models import Group
from common.models import SiteSettings

pytestmark = pytest.mark.django_db


def test_another_key_is_named_as_the_cause_and_an_added_key_still_reads_old_rows(settings):
    SiteSettings.load()
    old, new = settings.ENCRYPTION_KEYS, Fernet.generate_key()

    settings.ENCRYPTION_KEYS = [new]
    with pytest.raises(ImproperlyConfigured, match="encrypted with another key"):
        SiteSettings.load()

    settings.ENCRYPTION_KEYS = [new, *old]
    assert SiteSettings.load().key_check == "terrashelf"


def test_an_encrypted_field_cannot_be_searched():
    with pytest.raises(FieldError):
        Group.objects.filter(parameters__contains="a")
