"""Talk to a provider binary as Terraform does."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from tf.gen import tfplugin_pb2 as messages

from tfengine.sandbox import Sandbox
from tfplugin.errors import AttributePath, Diagnostic, DiagnosticError, refusal
from tfplugin.plugin import Plugin
from tfplugin.schema import Schema, Schemas, read_schema, value_at
from tfplugin.values import decode, encode

Values = Mapping[str, Any]

# Protocol 5 has the messages of protocol 6, and other names for these calls.
_PROTOCOL_5_NAMES = {
    "GetProviderSchema": "GetSchema",
    "ValidateProviderConfig": "PrepareProviderConfig",
    "ValidateResourceConfig": "ValidateResourceTypeConfig",
    "ValidateDataResourceConfig": "ValidateDataSourceConfig",
    "ConfigureProvider": "Configure",
}
# Some providers refuse a client that does not name a recent version.
_TERRAFORM_VERSION = "1.5.7"


@dataclass(frozen=True)
class Instance:
    """A resource that exists. Pass `private` back with its state."""

    type_name: str
    state: dict[str, Any] = field(repr=False)
    private: bytes = field(default=b"", repr=False)


@dataclass(frozen=True)
class Plan:
    type_name: str
    prior: Instance | None
    config: dict[str, Any] | None = field(repr=False)
    planned_state: dict[str, Any] | None = field(repr=False)
    planned_private: bytes = field(default=b"", repr=False)
    requires_replace: tuple[AttributePath, ...] = ()

    @property
    def is_empty(self) -> bool:
        return not self.requires_replace and self.planned_state == (self.prior and self.prior.state)


@dataclass(frozen=True)
class ProviderSchema:
    settings: Schema
    resources: Schemas
    data_sources: Schemas


class Provider:
    """A running provider. Use it in a `with` block. Every call gives up after `timeout` seconds.

    In a `sandbox` it starts in an empty directory. With `debug`, its log goes to standard error.
    """

    def __init__(
        self,
        binary: str | Path,
        *,
        environment: Mapping[str, str] | None = None,
        directory: Path | None = None,
        sandbox: Sandbox | None = None,
        timeout: float = 300,
        debug: bool = False,
    ) -> None:
        self.timeout = timeout
        self.warnings: list[Diagnostic] = []
        self._is_configured = False
        self._plugin = Plugin(
            Path(binary),
            environment=os.environ if environment is None else environment,
            directory=directory,
            sandbox=sandbox,
            debug=debug,
            timeout=timeout,
        )
        self.protocol, self.pid = self._plugin.protocol, self._plugin.process.pid
        try:
            reply = self._call("GetProviderSchema")
        except BaseException:
            self.shutdown()
            raise
        self.schema = ProviderSchema(
            read_schema(reply.provider),
            Schemas(reply.resource_schemas, "resource"),
            Schemas(reply.data_source_schemas, "data source"),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()

    def shutdown(self) -> bool:
        """Ends it and whatever it started. False if it had to be killed."""
        return self._plugin.close()

    def configure(self, config: Values | None = None) -> None:
        """A provider that is used without this call is configured with no settings."""
        value = _packed(self.schema.settings.complete(config or {}), self.schema.settings)
        self._call("ValidateProviderConfig", config=value)
        self._call("ConfigureProvider", config=value, terraform_version=_TERRAFORM_VERSION)
        self._is_configured = True

    def validate_resource_config(self, type_name: str, config: Values) -> None:
        schema = self.schema.resources.named(type_name)
        value = _packed(schema.complete(config), schema)
        self._call("ValidateResourceConfig", type_name=type_name, config=value)

    def validate_data_source_config(self, type_name: str, config: Values) -> None:
        schema = self.schema.data_sources.named(type_name)
        value = _packed(schema.complete(config), schema)
        self._call("ValidateDataResourceConfig", type_name=type_name, config=value)

    def read_data_source(self, type_name: str, config: Values) -> dict[str, Any]:
        self.validate_data_source_config(type_name, config)
        schema = self.schema.data_sources[type_name]
        self._ensure_configured()
        value = _packed(schema.complete(config), schema)
        return _unpacked(self._call("ReadDataSource", type_name=type_name, config=value).state, schema) or {}

    def plan_resource_change(self, type_name: str, prior: Instance | None, config: Values | None) -> Plan:
        """With no `prior` it creates; with no `config` it destroys."""
        schema = self.schema.resources.named(type_name)
        if config is None:
            return Plan(type_name, prior, None, None, prior.private if prior else b"")
        self.validate_resource_config(type_name, config)
        self._ensure_configured()
        complete, before = schema.complete(config), prior.state if prior else None
        reply = self._call(
            "PlanResourceChange",
            type_name=type_name,
            prior_state=_packed(before, schema),
            proposed_new_state=_packed(schema.propose(before, complete), schema),
            config=_packed(complete, schema),
            prior_private=prior.private if prior else b"",
        )
        planned = _unpacked(reply.planned_state, schema)
        # Providers also list attributes that did not change.
        paths = map(_path, reply.requires_replace) if prior else ()
        replacing = tuple(path for path in paths if value_at(before, path) != value_at(planned, path))
        if not replacing:
            return Plan(type_name, prior, complete, planned, reply.planned_private)
        anew = self.plan_resource_change(type_name, None, config)
        return Plan(type_name, prior, complete, anew.planned_state, anew.planned_private, replacing)

    def apply_resource_change(self, plan: Plan) -> Instance | None:
        """None once it is destroyed. A replacement destroys first."""
        if plan.is_empty:
            return plan.prior
        self._ensure_configured()
        schema, prior = self.schema.resources.named(plan.type_name), plan.prior
        if plan.requires_replace:
            prior = self.apply_resource_change(self.plan_resource_change(plan.type_name, prior, None))
        reply = self._send(
            "ApplyResourceChange",
            type_name=plan.type_name,
            prior_state=_packed(prior.state if prior else None, schema),
            planned_state=_packed(plan.planned_state, schema),
            config=_packed(plan.config, schema),
            planned_private=plan.planned_private,
        )
        instance = self._instance(plan.type_name, reply.new_state, reply.private)
        try:
            self._check(reply)
        except DiagnosticError as error:
            error.instance = instance or prior
            raise
        return instance

    def read_resource(self, instance: Instance) -> Instance | None:
        """None if it no longer exists."""
        state = _packed(instance.state, self.schema.resources.named(instance.type_name))
        self._ensure_configured()
        reply = self._call(
            "ReadResource", type_name=instance.type_name, current_state=state, private=instance.private
        )
        return self._instance(instance.type_name, reply.new_state, reply.private)

    def import_resource_state(self, type_name: str, id: str) -> list[Instance]:
        """Each is also read, since an import alone gives little more than the ID."""
        self.schema.resources.named(type_name)
        self._ensure_configured()
        imported = self._call("ImportResourceState", type_name=type_name, id=id).imported_resources
        stubs = (self._instance(one.type_name, one.state, one.private) for one in imported)
        if found := [instance for stub in stubs if stub and (instance := self.read_resource(stub))]:
            return found
        raise refusal((), f"There is no {type_name} with the ID {id}.")

    def upgrade_resource_state(self, type_name: str, version: int, state: Values) -> Instance:
        """From the `schema_version` and `attributes` of an instance in a state file."""
        schema = self.schema.resources.named(type_name)
        self._ensure_configured()
        raw = messages.RawState(json=json.dumps(state).encode())
        reply = self._call("UpgradeResourceState", type_name=type_name, version=version, raw_state=raw)
        return Instance(type_name, _unpacked(reply.upgraded_state, schema))

    def _ensure_configured(self) -> None:
        # Providers crash when they are used before this.
        if not self._is_configured:
            self.configure()

    def _instance(self, type_name: str, value: Any, private: bytes) -> Instance | None:
        state = _unpacked(value, self.schema.resources[type_name])
        return None if state is None else Instance(type_name, state, private)

    def _call(self, name: str, **fields: Any) -> Any:
        reply = self._send(name, **fields)
        self._check(reply)
        return reply

    def _send(self, name: str, **fields: Any) -> Any:
        pair = getattr(messages, name)
        method = _PROTOCOL_5_NAMES.get(name, name) if self.protocol == 5 else name
        request = pair.Request(**fields).SerializeToString()
        reply = self._plugin.call(f"/tfplugin{self.protocol}.Provider/{method}", request, self.timeout)
        return pair.Response.FromString(reply)

    def _check(self, reply: Any) -> None:
        errors: list[Diagnostic] = []
        for one in reply.diagnostics:
            found = self.warnings if one.severity == messages.Diagnostic.WARNING else errors
            found.append(Diagnostic(one.summary, one.detail, _path(one.attribute)))
        if errors:
            raise DiagnosticError(*errors)


def _packed(value: Values | None, schema: Schema) -> Any:
    return messages.DynamicValue(msgpack=encode(value, schema.type))


def _unpacked(value: Any, schema: Schema) -> Any:
    return json.loads(value.json) if value.json else decode(value.msgpack, schema.type)


def _path(message: Any) -> AttributePath:
    return tuple(getattr(step, step.WhichOneof("selector")) for step in message.steps)
