"""What an order has to ask. The form, the API and the check of an order all come from this."""

from copy import copy
from dataclasses import dataclass, field
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from accounts.models import Group
from catalog.models import BlueprintParameter, GenericJobServiceItem, ServiceBlueprint
from catalog.presets import only_option, preset_values
from infrastructure.models import Environment, Parameter
from infrastructure.options import Options, looked_up
from infrastructure.values import clean_value, undefined_parameter
from infrastructure.variables import clean_variable, is_left_alone


@dataclass(frozen=True)
class Question:
    parameter: Parameter
    is_required: bool
    # What applies where it is not answered.
    suggestion: Any
    # Of options that are looked up: why there are none, or why they may be out of date.
    problem: str = ""
    is_pending: bool = False

    @property
    def name(self) -> str:
        return self.parameter.name

    @property
    def has_no_options(self) -> bool:
        return bool(self.problem) and not self.parameter.options

    def answer(self, given: dict[str, Any]) -> Any:
        """None where it is blank, or left to a weaker value."""
        if self.parameter.variable:
            return self._variable_answer(given)
        value = clean_value(self.parameter, given.get(self.name))
        if self.has_no_options and (value is not None or (self.is_required and self.suggestion is None)):
            raise ValidationError(self.problem)
        is_cleared = self.name in given and not self.parameter.is_secret
        if value is None and self.is_required and (is_cleared or self.suggestion is None):
            raise ValidationError("This parameter is required.")
        return value

    def is_cleared(self, given: dict[str, Any]) -> bool:
        """Whether a blank answer takes the suggestion away. One that the form could not show stays."""
        if self.suggestion is None or self.name not in given:
            return False
        if self.parameter.variable:
            return not is_left_alone(self.parameter, given[self.name])
        return not self.parameter.is_secret

    def _variable_answer(self, given: dict[str, Any]) -> Any:
        value = None
        if self.name in given and not is_left_alone(self.parameter, given[self.name]):
            value = clean_variable(self.parameter, given[self.name], current=self.suggestion)
        if value is None and self.is_required and (self.suggestion is None or self.is_cleared(given)):
            raise ValidationError("This parameter is required.")
        return value


@dataclass
class ItemQuestions:
    item: GenericJobServiceItem
    environments: QuerySet[Environment]
    environment: Environment | None  # None until one is chosen; the questions depend on it.
    wanted: list[Parameter]
    presets: dict[str, Any] = field(default_factory=dict)
    questions: list[Question] = field(default_factory=list)


@dataclass(frozen=True)
class OrderQuestions:
    shared: list[Question]
    # Blueprint parameters, asked or not.
    shared_parameters: list[Parameter]
    items: list[ItemQuestions]


def order_questions(blueprint: ServiceBlueprint, group: Group, chosen: dict[str, Any]) -> OrderQuestions:
    """`chosen` has an environment's ID by item key. An item with one environment needs none."""
    items = [_item_questions(item, group, chosen.get(item.key)) for item in blueprint.items()]
    return questions_of(list(blueprint.parameters.all()), items)


def questions_of(rows: list[BlueprintParameter], items: list[ItemQuestions]) -> OrderQuestions:
    """Fills in each item's questions, from what it wants and what is preset."""
    shared_names = [row.name for row in rows]
    for part in items:
        part.questions = [
            Question(parameter, parameter.required, parameter.default)
            for parameter in (part.wanted if part.environment else [])
            if parameter.name not in (*part.presets, *shared_names) and only_option(parameter) is None
        ]
    # A name that is a secret to any item is one to all. One that any map reads is asked as maps need it.
    wanted = sorted(
        (found for part in items for found in part.wanted),
        key=lambda parameter: (parameter.is_secret, parameter.variable is None),
    )
    known = Parameter.objects.in_bulk(shared_names, field_name="name") | {
        found.name: found for found in wanted
    }
    parameters = [known.get(name) or undefined_parameter(name) for name in shared_names]
    shared = [
        _shared_question(parameter, items)
        for row, parameter in zip(rows, parameters, strict=True)
        if row.value is None and only_option(parameter) is None
    ]
    for part in items:
        part.questions = _with_options(part.questions, [part])
    return OrderQuestions(_with_options(shared, items), parameters, items)


def _with_options(questions: list[Question], parts: list[ItemQuestions]) -> list[Question]:
    environments = list(dict.fromkeys(part.environment for part in parts if part.environment))
    found = looked_up([one.parameter for one in questions if not one.parameter.variable], environments)
    return [_offering(one, found[one.name]) if one.name in found else one for one in questions]


def _offering(question: Question, options: Options) -> Question:
    parameter, suggestion = copy(question.parameter), question.suggestion
    parameter.options = options.values
    suggested = suggestion if parameter.allow_multiple and isinstance(suggestion, list) else [suggestion]
    if question.is_required and any(value not in options.values for value in suggested):
        suggestion = None
    return Question(parameter, question.is_required, suggestion, options.problem, options.is_pending)


def _item_questions(item: Any, group: Group, chosen: str | None) -> ItemQuestions:
    environments = item.enabled_environments.open_to([group])
    candidates = [found for found in environments if not chosen or found.global_id == chosen]
    part = ItemQuestions(item, environments, None, item.wanted_parameters())
    if len(candidates) == 1:
        part.environment = candidates[0]
        part.presets = preset_values(item, group, candidates[0])
    return part


def _shared_question(parameter: Parameter, items: list[ItemQuestions]) -> Question:
    weaker = [part.presets.get(parameter.name, parameter.default) for part in items]
    if all(value == weaker[0] for value in weaker):
        return Question(parameter, parameter.required, weaker[0] if weaker else None)
    return Question(parameter, parameter.required and None in weaker, None)
