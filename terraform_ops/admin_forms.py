"""Admin forms whose changes reach build items."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db import transaction

from accounts.models import Group, UserProfile
from catalog.models import ServiceBlueprint
from common.forms import WorkflowForm, WorkflowModelForm
from common.models import SiteSettings
from common.widgets import SecretField, with_unix_lines
from infrastructure.models import Environment, Parameter
from infrastructure.value_rows import as_lines, read_lines, read_typed, value_as_typed
from terraform_ops.configuring import (
    change_global_version,
    save_connection,
    save_repository,
    set_operations_enabled,
)
from terraform_ops.copying import copy_blueprint
from terraform_ops.engines import engine_names
from terraform_ops.item_form import engine_choices
from terraform_ops.models import ConnectionInfo, Repository
from terraform_ops.previews import Preview, preview_maps
from terraform_ops.publishing import Item
from terraform_ops.usage import save_parameter
from variable_maps.models import VariableMap

Type = Parameter.Type
_PLAIN = {"type": tuple(kind for kind in Type.values if kind not in Parameter.SECRET_TYPES)}


class CopyForm(WorkflowForm):
    name = forms.CharField(label="Name of the copy", max_length=200)

    def __init__(self, original: ServiceBlueprint, data: Any) -> None:
        super().__init__(data, initial={"name": f"Copy of {original}"})
        self.original = original

    def apply(self, by: UserProfile) -> None:
        self.copy = copy_blueprint(self.original, by, self.cleaned_data["name"])


class ConnectionForm(WorkflowModelForm):
    token = SecretField(label="Auth Token", help_text="For example, a GitHub personal access token.")

    class Meta:
        model = ConnectionInfo
        fields = ("name", "host", "protocol", "port", "username", "token")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        token: Any = self.fields["token"]
        token.keep(self.instance.token)
        if self.instance.pk:
            token.label, token.help_text = "Password", "The auth token."

    def apply(self, by: UserProfile) -> None:
        save_connection(self.instance, by)


class RepositoryForm(WorkflowModelForm):
    class Meta:
        model = Repository
        fields = ("name", "url", "connection")
        help_texts = {
            "url": "HTTP or HTTPS, such as https://github.com/myco/my-terraform.git. SSH is not supported.",
            "connection": "Needed if the repository is private.",
        }

    def apply(self, by: UserProfile) -> None:
        save_repository(self.instance, by)


class ParameterForm(WorkflowModelForm):
    options = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text="One on each line. With none, anything can be typed; with only one, it is not asked for.",
    )
    default = forms.CharField(
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 1, "class": "grows"}),
        help_text="For a list, one on each line.",
    )
    secret_default = SecretField(label="Secret default", is_multiline=True)

    layout = {
        "On the order form": ("name", "label", "description", "required"),
        "Value": ("type", "allow_multiple", "options", "default", "secret_default"),
        "Constraints": ("minimum", "maximum", "pattern"),
    }
    shown_when = {"options": _PLAIN, "default": _PLAIN, "secret_default": {"type": Parameter.SECRET_TYPES}}

    class Meta:
        model = Parameter
        fields = (
            "name", "label", "description", "required", "type", "allow_multiple", "minimum", "maximum",
            "pattern",
        )  # fmt: skip
        help_texts = {"type": "The two secret types are never shown again, in any page, log or reply."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        parameter = self.instance
        default = value_as_typed(parameter, parameter.default)
        secret_default: Any = self.fields["secret_default"]
        secret_default.keep(default if parameter.is_secret else "")
        self.initial["default"] = "" if parameter.is_secret else default
        self.initial["options"] = as_lines(parameter, parameter.options)

    def apply(self, by: UserProfile) -> None:
        parameter, given = self.instance, self.cleaned_data
        default = given["secret_default"] if parameter.is_secret else with_unix_lines(given["default"])
        parameter.options = [] if parameter.is_secret else read_lines(given["options"])
        parameter.default = read_typed(parameter, default)
        save_parameter(parameter, by)


class SettingsForm(WorkflowModelForm):
    class Meta:
        model = SiteSettings
        fields = ("default_engine", "terraform_operations_enabled")

    def __init__(self, *args: Any) -> None:
        super().__init__(*args, instance=SiteSettings.load())
        self.current = self.instance.default_engine
        self.fields["default_engine"] = forms.ChoiceField(
            label="Terraform Version",
            required=False,
            choices=([] if self.current else [("", "Not set")]) + engine_choices(self.current),
            help_text="Runs each Terraform Operation that names no Version of its own. Changing it prepares "
            "those again; what is already deployed keeps its engine.",
        )

    def apply(self, by: UserProfile) -> None:
        name = self.cleaned_data["default_engine"]
        with transaction.atomic():
            set_operations_enabled(self.cleaned_data["terraform_operations_enabled"], by)
            # An engine that has gone must not stop the other setting from being saved.
            if name and (name != self.current or name in engine_names()):
                change_global_version(name, by)


class _ItemChoice(forms.ModelChoiceField):
    def label_from_instance(self, item: Any) -> str:
        return f"{item.blueprint}: {item}"


class PreviewForm(forms.Form):
    """Until a group or environment is chosen, the first one is used."""

    prefix = "preview"
    use_required_attribute = False

    def __init__(
        self, data: Any, *, item: Item | None = None, variable_map: VariableMap | None = None
    ) -> None:
        super().__init__(data)
        self.item, self.variable_map = item, variable_map
        attached = item.enabled_environments.all() if item else Environment.objects.none()
        self.options = {"group": Group.objects.all(), "environment": attached or Environment.objects.all()}
        for name, options in self.options.items():
            self.fields[name] = forms.ModelChoiceField(
                options, to_field_name="global_id", required=False, empty_label=None
            )
        if variable_map and variable_map.pk:
            items = variable_map.build_items.select_related("blueprint").order_by(
                "blueprint__name", "deploy_seq"
            )
            self.fields["item"] = _ItemChoice(
                items,
                to_field_name="global_id",
                required=False,
                label="Merged as in",
                empty_label="This map alone",
            )

    def preview(self, by: UserProfile) -> Preview:
        chosen = self.cleaned_data if self.is_valid() else {}
        group, environment = (chosen.get(name) or options.first() for name, options in self.options.items())
        if not isinstance(group, Group) or not isinstance(environment, Environment):
            raise ValidationError("A preview needs a group and an environment. Add them in Admin.")
        item = self.item or chosen.get("item")
        return preview_maps(group, environment, by, variable_map=self.variable_map, item=item)
