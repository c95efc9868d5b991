import json
from typing import Any

from django import forms

from accounts.administering import save_object
from accounts.models import UserProfile
from common.forms import WorkflowForm, WorkflowModelForm
from infrastructure.models import Parameter
from terraform_ops.models import OptionSource
from terraform_ops.providers.mirror import add_provider, providers_in_mirror
from tfengine.provider_packages import PLATFORM


class ProviderForm(WorkflowForm):
    address = forms.CharField(
        label="Source address",
        help_text="As in required_providers, such as corp/team/name. Its host is never contacted.",
    )
    version = forms.CharField(help_text="For example, 1.0.0.")
    file = forms.FileField(label="Binary or release zip", help_text=f"Built for {PLATFORM}.")

    def apply(self, by: UserProfile) -> None:
        given = self.cleaned_data
        self.provider = add_provider(given["address"], given["version"], given["file"], by)


class _JsonObject(forms.JSONField):
    widget = forms.Textarea({"rows": 6, "class": "font-monospace", "spellcheck": "false"})

    def prepare_value(self, value: Any) -> Any:
        return json.dumps(value, indent=2, ensure_ascii=False) if isinstance(value, dict) else value

    def clean(self, value: Any) -> Any:
        return super().clean(value) or {}


class OptionSourceForm(WorkflowModelForm):
    settings = _JsonObject(
        label="Provider settings", required=False, help_text="JSON for the provider block. No secrets here."
    )
    arguments = _JsonObject(
        required=False,
        help_text="JSON for the data block. Text can use the environment: {{ environment.vpc_id }}.",
    )

    layout = {
        "Options": ("parameter", "cache_minutes"),
        "Provider": ("provider", "variable_map", "settings"),
        "Data source": ("data_source", "arguments", "attribute"),
    }

    class Meta:
        model = OptionSource
        fields = (
            "parameter", "cache_minutes", "provider", "variable_map", "settings", "data_source", "arguments",
            "attribute",
        )  # fmt: skip

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        fields: Any = self.fields
        fields["provider"].queryset = providers_in_mirror()
        fields["parameter"].queryset = Parameter.objects.exclude(type__in=Parameter.SECRET_TYPES)

    def apply(self, by: UserProfile) -> None:
        save_object(self.instance, by)
