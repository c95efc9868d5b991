"""Work out a resource's new pins: from its own, from its items' for an upgrade, and from new answers."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError

from catalog.presets import only_option, preset_values
from common.errors import Refused
from infrastructure.models import Environment, Parameter
from orders.answers import Errors, read_answers
from orders.questions import ItemQuestions, Question, questions_of
from resources.models import Resource
from terraform_ops.day2.differences import differences
from terraform_ops.deployments import item_pins, new_deployment, render_inputs, set_values, values_of
from terraform_ops.models import Deployment, Proposal
from terraform_ops.validating import by_parameter, variable_errors
from terraform_ops.wanted import wanted_parameters
from tfengine.environment import VARIABLE_PREFIX
from tfengine.masking import Redactor
from variable_maps.references import outputs_in
from variable_maps.rendering import RenderError


@dataclass
class Part:
    stored: Deployment
    proposed: Deployment  # The same row, changed in memory.
    asked: ItemQuestions
    current: dict[str, Any]

    @property
    def key(self) -> str:
        return self.stored.item.key

    @property
    def path(self) -> str:
        """Of its answers, in a request."""
        return f"deploymentItems.{self.key}.parameters"


class Draft:
    """The questions of the order form, with today's values as their suggestions."""

    def __init__(self, resource: Resource, *, is_upgrade: bool) -> None:
        self.resource, self.is_upgrade = resource, is_upgrade
        deployments = resource.deployments.select_related("item", "group", "environment").order_by("id")
        self.parts = [self._part(deployment) for deployment in deployments]
        rows = list(resource.blueprint.parameters.all()) if resource.blueprint else []
        shared = questions_of(rows, [part.asked for part in self.parts]).shared
        # Where an earlier change stopped half-way, the first item has the newest value.
        current = {name: value for part in reversed(self.parts) for name, value in part.current.items()}
        secret = {name for part in self.parts for name in part.stored.secret_names}
        self.shared = [_prefilled(question, current, secret) for question in shared]
        for part in self.parts:
            part.asked.questions = [_prefilled(one, part.current, secret) for one in part.asked.questions]

    def _part(self, stored: Deployment) -> Part:
        item, proposed = stored.item, copy(stored)
        proposed.take(stored.pins())
        # An item that has left its blueprint has nothing newer.
        if self.is_upgrade and item.blueprint_id:
            if obstacles := item.obstacles():
                raise Refused(f"{item} cannot be upgraded now. {' '.join(obstacles)}")
            proposed.take(item_pins(item))
            _add_new_attributes(proposed, self.resource)
        wanted = wanted_parameters(proposed.variable_map, "", proposed.prepared.module, proposed.inputs)
        presets = preset_values(item, stored.group, stored.environment)
        asked = ItemQuestions(item, Environment.objects.none(), stored.environment, wanted, presets)
        required = {parameter.name for parameter in wanted if parameter.required}
        current = {
            name: value
            for name, value in values_of(stored).items()
            if value is not None or name not in required
        }
        return Part(stored, proposed, asked, current)

    def split(self, parameters: dict[str, Any]) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
        """A script's one set of parameters, as the shared answers and those of each item that asks."""
        by_item = {
            part.key: {
                one.name: parameters[one.name] for one in part.asked.questions if one.name in parameters
            }
            for part in self.parts
        }
        known = [one.name for part in self.parts for one in part.asked.questions]
        shared_names = [one.name for one in self.shared]
        if unknown := [name for name in parameters if name not in (*known, *shared_names)]:
            allowed = ", ".join(dict.fromkeys(shared_names + known)) or "nothing"
            raise ValidationError(
                {"parameters": f"Parameters not allowed: {', '.join(unknown)}. Asked for here: {allowed}."}
            )
        return {name: parameters[name] for name in shared_names if name in parameters}, by_item

    def proposals(self, shared: dict[str, Any], by_item: dict[str, dict[str, Any]]) -> list[Proposal]:
        """Unsaved. What is not given is kept. A ValidationError is keyed as that of `place_order` is."""
        keys = [part.key for part in self.parts]
        errors: Errors = {
            f"deploymentItems.{key}": [f"The resource has no such item. Its items are: {', '.join(keys)}."]
            for key in by_item
            if key not in keys
        }
        common = _answers(self.shared, shared, "parameters", errors)
        answers = [
            common | _answers(part.asked.questions, by_item.get(part.key, {}), part.path, errors)
            for part in self.parts
        ]
        if not errors:
            for part, given in zip(self.parts, answers, strict=True):
                self._fill(part, given)
                self._check_rules(part, errors)
        if errors:
            raise ValidationError(errors)
        return [
            Proposal(
                deployment=part.stored,
                pins=part.proposed.pins(),
                differences=differences(part.stored, part.proposed),
            )
            for part in self.parts
        ]

    def _fill(self, part: Part, answers: dict[str, Any]) -> None:
        wanted = {one.name: one for one in (*part.asked.wanted, *(one.parameter for one in self.shared))}
        own = {
            name: one.default if only_option(one) is None else only_option(one)
            for name, one in wanted.items()
        }
        presets = {name: value for name, value in part.asked.presets.items() if name in wanted}
        values = own | presets | part.current | answers
        secret = {name for name, parameter in wanted.items() if parameter.is_secret}
        answered = {name for name, value in answers.items() if value != part.current.get(name)}
        set_values(part.proposed, values, answered=answered, secret=secret | Parameter.secret_names())

    def _check_rules(self, part: Part, errors: Errors) -> None:
        proposed = part.proposed
        later = {key for key, template in proposed.variable_map.items() if outputs_in(template)}
        try:
            values, secrets = render_inputs(proposed)
        except RenderError as error:
            raise Refused(f"{proposed.item} cannot use these values. {error}") from error
        redactor = Redactor(secrets)
        found = variable_errors(
            proposed.prepared,
            proposed.engine,
            {key: value for key, value in values.items() if key not in later},
            unknown={key.removeprefix(VARIABLE_PREFIX) for key in later},
            secret={
                key.removeprefix(VARIABLE_PREFIX) for key, one in values.items() if redactor.value(one) != one
            },
        )
        paths = {one.name: f"parameters.{one.name}" for one in self.shared}
        paths |= {one.name: f"{part.path}.{one.name}" for one in part.asked.questions}
        for name, messages in by_parameter(found, proposed.variable_map).items():
            errors.setdefault(paths.get(name, NON_FIELD_ERRORS), []).extend(messages)


def _answers(questions: list[Question], given: dict[str, Any], path: str, errors: Errors) -> dict[str, Any]:
    # An onboarded value may be "", which a form can only send back as a blank.
    empty = {one.name for one in questions if one.suggestion == "" and not one.parameter.variable}
    changed = {name: value for name, value in given.items() if not (name in empty and value in ("", None))}
    return read_answers(questions, changed, path, errors)


def _prefilled(question: Question, current: dict[str, Any], secret: set[str]) -> Question:
    if question.name not in current:
        return question
    parameter, value = copy(question.parameter), current[question.name]
    parameter.feeds_sensitive_variable |= question.name in secret
    if parameter.options and value is not None and not parameter.is_secret:
        # What it has stays allowed, though it may no longer be offered.
        held = value if parameter.allow_multiple and isinstance(value, list) else [value]
        parameter.options = [*parameter.options, *(one for one in held if one not in parameter.options)]
    return replace(question, parameter=parameter, suggestion=value)


def _add_new_attributes(deployment: Deployment, resource: Resource) -> None:
    """A newer map may read what its group or environment has gained since."""
    today = new_deployment(deployment.item, resource, deployment.environment, {})
    gained = set(today.inherited_names).difference(deployment.context)
    deployment.inherited_names = sorted(gained.union(deployment.inherited_names))
    for holder in ("group", "environment"):
        deployment.context[holder] = today.context[holder] | deployment.context[holder]
