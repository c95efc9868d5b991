"""Start a provider once, to prove that it works and to record what it offers."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.db import transaction

from accounts.administering import require_admin
from accounts.models import UserProfile
from jobs.claims import Claim
from jobs.handlers import Finish, JobHandler, Outcome
from jobs.lifecycle import start_job
from jobs.models import Job, Status
from terraform_ops.models import Provider, ProviderType
from terraform_ops.providers.starting import package_of, started
from tfengine.errors import TerraformError

if TYPE_CHECKING:
    from tfplugin.schema import Schema

Kind = ProviderType.Kind
# Some AWS resources nest blocks 14 deep, with thousands of attributes.
DEEPEST_LISTED = 3


@dataclass(frozen=True)
class Offer:
    protocol: int
    types: list[ProviderType]


def read_offer(package: Path) -> Offer:
    with started(package, {}) as running:
        schema = running.schema
    groups = {Kind.SETTINGS: {"": schema.settings}, Kind.RESOURCE: schema.resources}
    types = [
        ProviderType(kind=kind, name=name, description=one.description, attributes=list(_attributes(one)))
        for kind, schemas in (groups | {Kind.DATA_SOURCE: schema.data_sources}).items()
        for name, one in schemas.items()
    ]
    return Offer(running.protocol, types)


def record_offer(provider: Provider, offer: Offer) -> None:
    for row in offer.types:
        row.provider = provider
    with transaction.atomic():
        fields = {"status": Provider.Status.READY, "error": "", "protocol": offer.protocol}
        if Provider.objects.filter(pk=provider.pk, check_job=provider.check_job_id).update(**fields):
            provider.types.all().delete()
            ProviderType.objects.bulk_create(offer.types, batch_size=100)


def check_in_background(provider: Provider, by: UserProfile) -> Job:
    require_admin(by)
    with transaction.atomic():
        job = start_job(type=CheckProvider.type, name=f"Check the provider {provider}", owner=by)
        Provider.objects.filter(pk=provider.pk).update(
            status=Provider.Status.PENDING, error="", check_job=job
        )
    provider.refresh_from_db()
    return job


class CheckProvider(JobHandler):
    type = "check_provider"
    label = "Check Provider"

    def run(self, job: Job, claim: Claim) -> Outcome:
        provider = Provider.objects.filter(check_job=job).first()
        if provider is None:
            return Finish(Status.CANCELED, "The provider was replaced or removed in the meantime.")
        try:
            offer = read_offer(package_of(provider.release))
        except TerraformError as error:
            return Finish(Status.FAILURE, errors=str(error))
        record_offer(provider, offer)
        return Finish(Status.SUCCESS, f"{provider} started, and speaks protocol {offer.protocol}.")

    def finished(self, job: Job) -> None:
        if job.status != Status.SUCCESS:
            status = Provider.Status.FAILED if job.status == Status.FAILURE else Provider.Status.UNCHECKED
            Provider.objects.filter(check_job=job).update(status=status, error=job.errors)


def _attributes(schema: "Schema", parents: tuple[str, ...] = ()) -> Iterator[dict[str, Any]]:
    for name, one in schema.attributes.items():
        yield {
            "name": ".".join([*parents, name]),
            "type": f"{'block' if one.is_block else 'object'}, {one.nesting}"
            if one.nested
            else _spelt(one.type),
            "use": "required" if one.required else "optional" if one.optional else "read-only",
            "sensitive": one.sensitive,
            "description": one.description,
        }
        if one.nested and len(parents) + 1 < DEEPEST_LISTED:
            yield from _attributes(one.nested, (*parents, name))


def _spelt(kind: Any) -> str:
    match kind:
        case ["list" | "set" | "map" as collection, element]:
            return f"{collection}({_spelt(element)})"
        case ["object", attributes, *_]:
            return f"object({', '.join(attributes)})"
    return "any" if kind == "dynamic" else kind if isinstance(kind, str) else "tuple"
