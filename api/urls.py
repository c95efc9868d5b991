from django.contrib.auth.decorators import login_not_required
from django.urls import re_path
from django.views.decorators.csrf import csrf_exempt
from rest_framework.routers import SimpleRouter

from api import blueprints, environments, groups, jobs, orders, resource_actions, resources, tokens
from api.errors import no_such_route

ROUTES = {
    "apiToken": tokens.SignIn,
    "apiTokenRefresh": tokens.Refresh,
    "apiTokens": tokens.NamedTokens,
    "blueprints": blueprints.Blueprints,
    "environments": environments.Environments,
    "groups": groups.Groups,
    "jobs": jobs.Jobs,
    "orders": orders.Orders,
    "resourceActions": resource_actions.ResourceActions,
    "resources": resources.Resources,
}

app_name = "api"
router = SimpleRouter()
for prefix, routes in ROUTES.items():
    router.register(prefix, routes, basename=prefix)

urlpatterns = [
    *router.urls,
    re_path("", login_not_required(csrf_exempt(no_such_route)), name="no-such-route"),
]
