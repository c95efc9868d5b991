from django.contrib.auth.models import User

from cmp.first_start import ensure_admin


def test_a_later_start_does_not_bring_back_an_admin_that_was_renamed(db):
    assert "Sign in as admin" in ensure_admin()
    User.objects.update(username="root")

    assert ensure_admin() is None
    assert [user.username for user in User.objects.all()] == ["root"]
