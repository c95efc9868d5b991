"""An admin's pages for a blueprint itself. Its Build tab belongs to the package that has the items."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from accounts.access import admin_required, profile_of
from catalog.forms import BlueprintForm, BlueprintParametersForm
from catalog.presets import only_option
from catalog.publishing import restore_blueprint, retire_blueprint
from catalog.views import visible_blueprint
from common.forms import posted
from infrastructure.models import Parameter


@admin_required
def new(request: HttpRequest) -> HttpResponse:
    form = BlueprintForm(posted(request))
    if form.submit(profile_of(request)):
        messages.success(request, f"{form.instance} was created. Now add what it builds.")
        return redirect("blueprint-build", form.instance.global_id)
    return render(request, "catalog/edit.html", {"form": form})


@admin_required
def edit(request: HttpRequest, global_id: str) -> HttpResponse:
    form = BlueprintForm(posted(request), instance=visible_blueprint(request, global_id))
    if form.submit(profile_of(request)):
        messages.success(request, f"{form.instance} was saved.")
        return redirect(form.instance)
    # Read again, since the form's instance now holds what was refused.
    return render(
        request, "catalog/edit.html", {"form": form, "blueprint": visible_blueprint(request, global_id)}
    )


@admin_required
def retire(request: HttpRequest, global_id: str) -> HttpResponse:
    blueprint = visible_blueprint(request, global_id)
    if request.method == "POST":
        retire_blueprint(blueprint, profile_of(request))
        messages.success(request, f"{blueprint} was retired.")
        return redirect(blueprint)
    live = blueprint.resources.filter(parent_resource=None).exclude(lifecycle="HISTORICAL").count()
    return render(request, "catalog/retire.html", {"blueprint": blueprint, "live": live})


@admin_required
@require_POST
def restore(request: HttpRequest, global_id: str) -> HttpResponse:
    blueprint = visible_blueprint(request, global_id)
    restore_blueprint(blueprint, profile_of(request))
    messages.success(request, f"{blueprint} is back in the catalog.")
    return redirect(blueprint)


@admin_required
@sensitive_post_parameters()
def parameters(request: HttpRequest, global_id: str) -> HttpResponse:
    blueprint = visible_blueprint(request, global_id)
    form = BlueprintParametersForm(blueprint, posted(request))
    if form.submit(profile_of(request)):
        messages.success(request, "The parameters were saved.")
        return redirect("blueprint-parameters", global_id)
    own = {row.name: row.value for row in blueprint.parameters.all()}
    used: dict[str, dict[str, Any]] = {}
    for item, wanted in form.wanted:
        for parameter in wanted:
            row = {"parameter": parameter, "origin": _origin(parameter, own), "used_by": []}
            used.setdefault(parameter.name, row)["used_by"].append(item)
    context = {"blueprint": blueprint, "form": form, "used": list(used.values())}
    return render(request, "catalog/parameters.html", context)


def _origin(parameter: Parameter, own: dict[str, Any]) -> str:
    if own.get(parameter.name) is not None:
        return "Fixed by this blueprint"
    if only_option(parameter) is not None:
        return "Its only option"
    if parameter.name in own:
        return "Asked once for the order"
    return "Asked, unless the group or environment sets it"
