"""Calls the API as a script does, with a bearer token."""

from django.test import Client

from accounts.tokens import issue_token
from api.links import BASE


class Api:
    def __init__(self, profile=None, token=None):
        token = token or (profile and issue_token(profile.user))
        self.client = Client(headers={"Authorization": f"Bearer {token}"} if token else {})

    def send(self, method, path, body=None, **options):
        """`path` is under the API's base, or an href, or a link, or an object from a reply."""
        path = address(path)
        if body is None:
            return self.client.generic(method, path, **options)
        return getattr(self.client, method.lower())(path, body, content_type="application/json", **options)

    def call(self, method, path, body=None, **options):
        """The reply's JSON. Fails on a refusal."""
        response = self.send(method, path, body, **options)
        assert response.status_code < 300, response.content
        return response.json() if response.content else None

    def get(self, path, **query):
        return self.call("GET", path, query_params=query)

    def post(self, path, body=None, **options):
        return self.call("POST", path, body, **options)

    def patch(self, path, body=None):
        return self.call("PATCH", path, body)

    def upload(self, path, fields):
        return self.client.post(address(path), fields)

    def all(self, path, **query):
        (found,) = self.get(path, **query)["_embedded"].values()
        return found

    def names(self, path, **query):
        return [found["name"] for found in self.all(path, **query)]

    def refusal(self, status, method, path, body=None, **options):
        """The refusal's messages by field; one that is about no field is under ""."""
        response = self.send(method, path, body, **options)
        assert response.status_code == status, response.content
        assert response.json()["code"] == status
        return {error.get("field", ""): error["message"] for error in response.json()["errors"]}


def address(target, route=""):
    if isinstance(target, dict):
        target = target.get("href") or target["_links"]["self"]["href"]
    return (target if target.startswith("/") else BASE + target) + (f"{route}/" if route else "")
