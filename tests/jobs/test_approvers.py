"""Plans that only an approver may confirm."""

from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from accounts.models import UserProfile
from jobs.handlers import HANDLERS, Finish, JobHandler, Pause
from jobs.lifecycle import cancel_job, resume_job, start_job
from jobs.log import plain_log_size, read_plain_log
from jobs.models import Job, Status
from jobs.sweeper import sweep
from tests.api.client import Api
from tests.helpers import fresh, outputs_of, terraform_jobs, work


class Pauses(JobHandler):
    type = label = "pauses"

    def run(self, job, claim):
        pause = Pause(timedelta(minutes=1), "continue", job.arguments["needs_approver"])
        return Finish(Status.SUCCESS) if job.was_resumed else pause


@pytest.fixture
def paused(cast, monkeypatch):
    monkeypatch.setitem(HANDLERS, Pauses.type, Pauses())

    def paused(owner=cast.owner, needs_approver=True):
        arguments = {"needs_approver": needs_approver}
        job = start_job(type=Pauses.type, name="Plan", group=cast.group, owner=owner, arguments=arguments)
        work()
        return fresh(job)

    return paused


def test_its_owner_can_cancel_it_but_not_confirm_it(cast, paused):
    for owner in (cast.owner, cast.group_admin, cast.admin):
        job = paused(owner)
        with pytest.raises(PermissionDenied, match="other than its owner"):
            resume_job(job, owner)
        cancel_job(job, owner)
        assert fresh(job).status == "CANCELED"


def test_an_approver_gets_a_week_and_then_it_is_cancelled(paused):
    job = paused()
    assert job.deadline > timezone.now() + timedelta(days=6)

    Job.objects.update(deadline=timezone.now())
    sweep()

    assert (fresh(job).status, fresh(job).was_resumed) == ("CANCELED", False)


def test_each_person_is_shown_exactly_the_plans_that_they_can_confirm(cast, paused):
    jobs = [
        paused(owner, needs)
        for owner in (cast.owner, cast.group_admin, cast.admin)
        for needs in (True, False)
    ]
    for person in UserProfile.objects.all():
        assert set(Job.objects.waiting_for(person)) == {
            job for job in jobs if job.can_be_confirmed_by(person)
        }
    assert list(Job.objects.waiting_for(cast.owner)) == [jobs[1]]


def test_the_api_takes_a_reason_to_confirm_and_to_reject(cast, paused):
    first, second, approver = paused(), paused(), Api(cast.approver)
    assert [job["needsApprover"] for job in approver.all("jobs/waiting/")] == [True, True]
    Api(cast.owner).refusal(403, "PATCH", f"jobs/{first.global_id}/resume/")

    approver.patch(f"jobs/{first.global_id}/resume/", {"reason": "Looks right"})
    approver.post("jobs/cancel/", {"jobs": [second.global_id], "reason": "Too\nlarge"})

    first = fresh(first)
    assert "Confirmed by Approver: Looks right" in "".join(read_plain_log(first, 0, plain_log_size(first)))
    assert fresh(second).output == "Cancelled by Approver: Too large"


def test_the_plan_of_an_item_that_needs_an_approver_is_applied_once_one_confirms(shop, cast, client):
    order = shop.order(shop.publish(needs_approver=True), {"text": "checked"})
    (job,) = terraform_jobs(order)
    client.force_login(cast.owner.user)
    page = client.get(order.job.get_absolute_url()).text
    assert "one of Approver, Group_admin" in page
    assert "Confirm and apply" not in page
    assert client.post(f"{job.get_absolute_url()}resume/").status_code == 403

    client.force_login(cast.approver.user)
    client.post(f"{job.get_absolute_url()}resume/", {"reason": "Fine"})
    work()

    assert outputs_of(order) == {"text": "checked"}
