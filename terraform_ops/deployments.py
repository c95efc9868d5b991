"""Pin a deployment when it is ordered, and work out its inputs for each new plan."""

import re
from datetime import timedelta
from typing import Any

from catalog.presets import blueprint_values
from common.errors import Refused
from infrastructure.models import Parameter
from orders.models import OrderItem
from resources.models import Resource
from resources.naming import name_from_template
from terraform_ops.models import Deployment, TerraformOperationBlueprintItem
from tfengine.environment import VARIABLE_PREFIX
from tfengine.masking import strings_in
from variable_maps.context import build_context, with_handler
from variable_maps.references import parameters_in, reads_secret
from variable_maps.rendering import render_map, render_text

# For credentials that are typed straight into a map.
CREDENTIAL_KEY = re.compile(r"SECRET|PASSWORD|TOKEN|CREDENTIALS|_KEY$")


def pin_deployment(
    item: TerraformOperationBlueprintItem,
    order_item: OrderItem,
    values: dict[str, Any],
    *,
    answered: set[str],
    secret: set[str],
) -> Deployment:
    order, environment = order_item.order, order_item.environment
    if item.prepared is None:
        raise Refused(f"The source of {item} has not been prepared.")
    stronger = {*item.predefined_parameters(environment), *blueprint_values(item), *answered}
    deployment = Deployment.objects.create(
        item=item,
        order_item=order_item,
        name=f"State for {item} from {order.blueprint}",
        group=order.group,
        environment=environment,
        resource_handler=environment.resource_handler,
        prepared=item.prepared,
        commit=item.commit,
        engine=item.engine_name,
        variable_map=item.merged_map()[0],
        context=build_context(
            parameters=values,
            group=order.group,
            environment=environment,
            owner=order.owner,
            blueprint=order.blueprint,
            order=order,
            resource=order.resource,
            job=order.job,
        ),
        secret_names=sorted(secret.intersection(values)),
        inherited_names=sorted({*order.group.parameters, *environment.parameters} - stronger),
        confirm_plan=item.confirm_plan,
        timeout=timedelta(minutes=float(item.timeout)),
        on_timeout=item.on_timeout,
    )
    # A template that cannot use these values refuses the order now, rather than failing its job.
    render_inputs(deployment)
    render_text(item.resource_name_template, deployment.context)
    return deployment


def create_sub_resource(deployment: Deployment, parent: Resource) -> Resource:
    item = deployment.item
    public = {
        name: value for name, value in deployment.context.items() if name not in deployment.secret_names
    }
    name = name_from_template(
        item.resource_name_template, with_handler(public, deployment.resource_handler), item.resource_type
    )
    used = parameters_in(deployment.variable_map)
    deployment.resource = Resource.objects.create(
        name=name or deployment.name,
        resource_type=item.resource_type,
        parent_resource=parent,
        service_item=item,
        blueprint=parent.blueprint,
        group=parent.group,
        owner=parent.owner,
        environment=deployment.environment,
        rate=deployment.order_item.rate if deployment.order_item else 0,
        attributes={name: public[name] for name in used if public.get(name) is not None},
    )
    deployment.save(update_fields=["resource"])
    return deployment.resource


def render_inputs(deployment: Deployment) -> tuple[dict[str, Any], set[str]]:
    """The pinned map with the pinned values and today's credentials; and the secrets among them."""
    secret_names = Parameter.secret_names().union(deployment.secret_names)
    context = _with_current_credentials(deployment, secret_names)
    values = _empty_texts(deployment) | render_map(deployment.variable_map, context)

    scopes = (context, context["group"], context["environment"])
    secrets = [scope.get(name) for scope in scopes for name in secret_names]
    secrets.append(deployment.resource_handler.secrets() if deployment.resource_handler else [])
    variables = deployment.prepared.module.variables
    for key, value in values.items():
        # A filter gives a secret a spelling that a search for the secret would miss.
        template = deployment.variable_map[key]
        if isinstance(template, str) and "|" in template and reads_secret(template, secret_names):
            secrets.append(value)
        if key.startswith(VARIABLE_PREFIX):
            variable = variables.get(key.removeprefix(VARIABLE_PREFIX))
            secrets.append(value if variable and variable.sensitive else None)
        elif CREDENTIAL_KEY.search(key):
            secrets.append(value)
    return values, set(strings_in(secrets))


def _empty_texts(deployment: Deployment) -> dict[str, str]:
    """Onboarding may be told that a required variable was "", as for an instance with no key pair."""
    empty = [[name] for name, value in deployment.context.items() if value == ""]
    return {
        key: ""
        for variable in deployment.prepared.module.variables.values()
        if variable.required and variable.type in ("", "string")
        if list(parameters_in(deployment.variable_map.get(key := VARIABLE_PREFIX + variable.name))) in empty
    }


def _with_current_credentials(deployment: Deployment, secret_names: set[str]) -> dict[str, Any]:
    """Rotating a key must strand nothing. One that has been removed keeps its pinned value."""
    context = dict(deployment.context)
    for scope, holder in (("group", deployment.group), ("environment", deployment.environment)):
        current = {name: value for name, value in holder.parameters.items() if name in secret_names}
        context[scope] = {**context[scope], **current}
    for name in secret_names.intersection(deployment.inherited_names):
        context[name] = context["environment"].get(name, context["group"].get(name))
    return with_handler(context, deployment.resource_handler)
