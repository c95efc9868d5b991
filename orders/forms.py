from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.html import format_html

from accounts.models import UserProfile
from catalog.models import ServiceBlueprint
from common.errors import Refused
from infrastructure.fields import parameter_field
from orders.answers import ItemRequest
from orders.models import Order
from orders.placing import place_order
from orders.questions import ItemQuestions, Question, order_questions

# The questions depend on these choices, so changing one draws the form again. A POST keeps
# typed secrets out of the URL.
_REDRAW = {"hx-post": "", "hx-target": "#order-form", "hx-swap": "outerHTML", "hx-include": "#order-form"}


@dataclass
class Section:
    title: str = ""
    description: str = ""
    note: str = ""
    fields: list[forms.BoundField] = field(default_factory=list)


class OrderForm(forms.Form):
    """Its fields are named by their path in a deploy request, as the errors of `place_order` are."""

    def __init__(
        self, blueprint: ServiceBlueprint, profile: UserProfile, data: Any, *, is_submitted: bool
    ) -> None:
        super().__init__(data if is_submitted else None)
        self.blueprint, self.profile, self.given = blueprint, profile, data
        self.sections = [Section()]
        self.parts: list[ItemQuestions] = []
        groups = list(blueprint.groups_ordering(profile))
        self.group = self._chosen("group", groups)
        self._add_choice("group", "Group", groups, self.group)
        if self.group is None:
            self.sections[0].note = "Choose a group to see what this order needs."
            return
        chosen = {
            item.key: found.global_id
            for item in blueprint.items()
            if (
                found := self._chosen(
                    _environment_path(item), item.enabled_environments.open_to([self.group])
                )
            )
        }
        asked = order_questions(blueprint, self.group, chosen)
        self._add_questions("parameters", asked.shared)
        self.parts = asked.items
        for part in asked.items:
            self._add_item(part)

    @property
    def asked(self) -> list[str]:
        return [path for path, one in self.fields.items() if not isinstance(one, _Unavailable)]

    def place(self) -> Order | None:
        """None if the order was refused; the form then carries the reasons."""
        if not self.is_valid() or self.group is None:
            return None
        items = {
            part.item.key: ItemRequest(
                self.cleaned_data[_environment_path(part.item)],
                self._answers(f"deploymentItems.{part.item.key}.parameters."),
            )
            for part in self.parts
        }
        try:
            return place_order(self.profile, self.blueprint, self.group, self._answers("parameters."), items)
        except ValidationError as error:
            for path, messages in error.message_dict.items():
                self.add_error(path if path in self.fields else None, ValidationError(messages))
        except Refused as refusal:
            self.add_error(None, str(refusal))
        return None

    def _answers(self, prefix: str) -> dict[str, Any]:
        paths = (path for path in self.asked if path.startswith(prefix))
        return {path.removeprefix(prefix): self.cleaned_data[path] for path in paths}

    def _chosen(self, path: str, options: Iterable[Any]) -> Any:
        options = list(options)
        only = options[0] if len(options) == 1 else None
        return next((option for option in options if option.global_id == self.given.get(path)), only)

    def _add_item(self, part: ItemQuestions) -> None:
        section = Section(part.item.name, part.item.description)
        self.sections.append(section)
        self._add_choice(
            _environment_path(part.item), "Environment", list(part.environments), part.environment
        )
        self._add_questions(f"deploymentItems.{part.item.key}.parameters", part.questions)
        if not part.environments:
            section.note = f"No environment of this item is open to {self.group}. Ask an admin to attach one."
        elif not part.environment:
            section.note = "Choose an environment to see what this item needs."

    def _add_choice(self, path: str, label: str, options: list[Any], chosen: Any) -> None:
        choices = [(option.global_id, option.name) for option in options]
        choice = forms.ChoiceField(
            label=label,
            choices=choices if chosen else [("", "Choose…"), *choices],
            initial=chosen.global_id if chosen else "",
            widget=forms.Select(_REDRAW),
        )
        self._add(path, choice)

    def _add_questions(self, prefix: str, questions: list[Question]) -> None:
        for question in questions:
            path = f"{prefix}.{question.name}"
            new = parameter_field(
                question.parameter, is_required=question.is_required, suggestion=question.suggestion
            )
            if question.problem:
                new = _explained(new, question)
            self._add(path, new)
            self._keep_typed_value(path, new)

    def _keep_typed_value(self, path: str, new: forms.Field) -> None:
        """Across a redraw. An unticked box sends nothing, so the form also lists what it asked."""
        if path in self.given.get("asked", "").split() or self.given.get(path):
            self.initial[path] = new.widget.value_from_datadict(self.given, {}, path)

    def _add(self, path: str, new: forms.Field) -> None:
        self.fields[path] = new
        self.sections[-1].fields.append(self[path])


class _Unavailable(forms.CharField):
    """Stands in for a list with nothing to choose. It gives no answer, so a default still applies."""

    is_pending = False


def _explained(usual: forms.Field, question: Question) -> forms.Field:
    new = usual
    if question.has_no_options:
        choices = [("", "Looking up…" if question.is_pending else "No options")]
        new = _Unavailable(label=usual.label, required=False, widget=forms.Select(choices=choices))
        new.is_pending = question.is_pending
    tone = "" if question.is_pending else "text-danger-emphasis"
    new.help_text = format_html(
        '{} <span class="{}">{}</span>', question.parameter.description, tone, question.problem
    )
    return new


def _environment_path(item: Any) -> str:
    return f"deploymentItems.{item.key}.environment"
