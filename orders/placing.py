"""Check an order and place it. A refused order leaves nothing behind."""

from dataclasses import dataclass, field
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction

from accounts.models import Group, UserProfile
from catalog.models import ServiceBlueprint
from catalog.presets import only_option
from common.errors import Refused
from common.models import AuditEvent
from infrastructure.models import Parameter
from jobs.lifecycle import start_job
from orders.deploying import DeployBlueprint
from orders.models import Order, OrderItem
from orders.questions import ItemQuestions, OrderQuestions, Question, order_questions
from resources.models import Resource
from resources.naming import name_from_template, unique_name
from variable_maps.context import build_context
from variable_maps.rendering import RenderError

Errors = dict[str, list[str]]


@dataclass(frozen=True)
class ItemRequest:
    environment: str | None = None  # Its ID.
    parameters: dict[str, Any] = field(default_factory=dict)


def place_order(
    owner: UserProfile,
    blueprint: ServiceBlueprint,
    group: Group,
    parameters: dict[str, Any],
    items: dict[str, ItemRequest],
) -> Order:
    """`items` is by item key. A ValidationError is keyed by the field's path in a deploy request."""
    if not blueprint.groups_ordering(owner).filter(pk=group.pk).exists():
        raise PermissionDenied(f"You cannot order {blueprint} for the group {group}.")
    if obstacles := blueprint.obstacles():
        raise Refused(f"{blueprint} cannot be ordered. {' '.join(obstacles)}")
    asked = order_questions(blueprint, group, {key: request.environment for key, request in items.items()})
    errors = _item_errors(asked, items, group)
    shared = _answers(asked.shared, parameters, "parameters", errors)
    answers = {
        part.item.key: _answers(
            part.questions,
            items[part.item.key].parameters,
            f"deploymentItems.{part.item.key}.parameters",
            errors,
        )
        for part in asked.items
        if part.environment and part.item.key in items
    }
    if errors:
        raise ValidationError(errors)
    try:
        with transaction.atomic():
            return _create(Order(blueprint=blueprint, group=group, owner=owner), asked, shared, answers)
    except RenderError as error:
        raise Refused(f"{blueprint} cannot be ordered with these values. {error}") from error


def _item_errors(asked: OrderQuestions, items: dict[str, ItemRequest], group: Group) -> Errors:
    keys = [part.item.key for part in asked.items]
    errors = {
        f"deploymentItems.{key}": [f"The blueprint has no such item. Its items are: {', '.join(keys)}."]
        for key in items
        if key not in keys
    }
    if missing := [key for key in keys if key not in items]:
        errors["deploymentItems"] = [f"Missing Required Deployment Items: {', '.join(missing)}."]
    for part in asked.items:
        if part.item.key in items and not part.environment:
            names = ", ".join(environment.name for environment in part.environments)
            errors[f"deploymentItems.{part.item.key}.environment"] = [
                f"Choose an environment that is enabled for {part.item} and open to {group}: {names}."
                if names
                else f"No environment of {part.item} is open to {group}. Ask an admin to attach one."
            ]
    return errors


def _answers(questions: list[Question], given: dict[str, Any], path: str, errors: Errors) -> dict[str, Any]:
    """Only what was answered. A blank answer is None, and clears any weaker value."""
    names = [question.name for question in questions]
    for name in given:
        if name not in names:
            errors[f"{path}.{name}"] = [
                f"Parameters not allowed: {name}. Asked for here: {', '.join(names) or 'nothing'}."
            ]
    answers = {}
    for question in questions:
        try:
            value = question.answer(given)
        except ValidationError as error:
            errors[f"{path}.{question.name}"] = error.messages
            continue
        # A suggestion that the form could not show was not cleared by leaving the field empty.
        was_shown = question.suggestion is not None and not question.parameter.is_secret
        if value is not None or (question.name in given and was_shown):
            answers[question.name] = value
    return answers


def _create(
    order: Order, asked: OrderQuestions, shared: dict[str, Any], answers: dict[str, dict[str, Any]]
) -> Order:
    blueprint = order.blueprint
    parameters = [*asked.shared_parameters, *(wanted for part in asked.items for wanted in part.wanted)]
    secret = {parameter.name for parameter in parameters if parameter.is_secret} | Parameter.secret_names()
    values = {part.item.key: _values(part, asked, shared | answers[part.item.key]) for part in asked.items}

    def shown(found: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in found.items() if name not in secret and value is not None}

    order.name, order.rate, order.parameters = f"Installation of {blueprint}", blueprint.rate, shown(shared)
    order.save()
    # Where items disagree, the first one's value names the resource.
    visible = shown({name: value for found in reversed(values.values()) for name, value in found.items()})
    order.resource = _create_resource(order, asked, visible)
    order.job = start_job(
        type=DeployBlueprint.type,
        name=f"Deploy {order.resource}",
        group=order.group,
        owner=order.owner,
        resource=order.resource,
    )
    order.save()
    for part in asked.items:
        key = part.item.key
        order_item = OrderItem.objects.create(
            order=order,
            service_item=part.item,
            environment_id=part.environment.pk if part.environment else 0,
            parameters=shown(answers[key]),
            rate=part.item.rate or 0,
        )
        part.item.pin(order_item, values[key], answered={*shared, *answers[key]}, secret=secret)
    AuditEvent.record(order.owner.user, "order placed", order)
    return order


def _values(part: ItemQuestions, asked: OrderQuestions, answers: dict[str, Any]) -> dict[str, Any]:
    own = {
        parameter.name: parameter.default if only_option(parameter) is None else only_option(parameter)
        for parameter in (*part.wanted, *asked.shared_parameters)
    }
    return own | part.presets | answers


def _create_resource(order: Order, asked: OrderQuestions, values: dict[str, Any]) -> Resource:
    blueprint, first = order.blueprint, asked.items[0]
    context = build_context(
        parameters=values,
        group=order.group,
        environment=first.environment,
        owner=order.owner,
        blueprint=blueprint,
        order=order,
    )
    name = name_from_template(blueprint.resource_name_template, context, blueprint.resource_type)
    own_names = {parameter.name for parameter in asked.shared_parameters}
    return Resource.objects.create(
        name=name or unique_name(blueprint.name, blueprint.resource_type),
        resource_type=blueprint.resource_type,
        blueprint=blueprint,
        group=order.group,
        owner=order.owner,
        rate=order.rate,
        attributes={name: value for name, value in values.items() if name in own_names},
    )
