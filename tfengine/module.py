"""What a root module declares, read without running it."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

_HCL_SUFFIXES = (".tf", ".tofu")
_JSON_SUFFIXES = (".tf.json", ".tofu.json")
_SIMPLE_TYPES = ("", "string", "number", "bool", "any")


@dataclass(frozen=True)
class Variable:
    name: str
    type: str = ""  # As written; empty where none is declared.
    required: bool = False
    sensitive: bool = False
    description: str = ""
    defaults_to_collection: bool = False

    @property
    def is_collection(self) -> bool:
        return self.type not in _SIMPLE_TYPES


@dataclass(frozen=True)
class Module:
    variables: dict[str, Variable] = field(default_factory=dict)
    tfvars: list[str] = field(default_factory=list)  # Names that the source's own tfvars files set.
    backend: str = ""
    unreadable: list[str] = field(default_factory=list)  # Files that our parser could not read.

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Module":
        variables = {name: Variable(**fields) for name, fields in data.get("variables", {}).items()}
        return cls(**{**data, "variables": variables})


def read_module(directory: Path) -> Module:
    """Terraform has the last word on syntax, so a file that we cannot parse is only noted."""
    declared: dict[str, dict[str, Any]] = {}
    tfvars: set[str] = set()
    backend = ""
    unreadable = []
    # Override files are merged into the others, so they come last.
    for path in sorted(directory.iterdir(), key=lambda path: (_is_override(path.name), path.name)):
        is_code = path.name.endswith(_HCL_SUFFIXES + _JSON_SUFFIXES) and not path.name.startswith(".")
        if not path.is_file() or not (is_code or _is_automatic_tfvars(path.name)):
            continue
        try:
            text = path.read_text(encoding="utf-8-sig")
            body = json.loads(text) if path.suffix == ".json" else parse_hcl(text)
        except (ValueError, RecursionError):
            unreadable.append(path.name)
            continue
        if not is_code:
            tfvars.update(body)
            continue
        for name, settings in _labelled(body, "variable"):
            declared.setdefault(name, {}).update(settings)
        for settings in _blocks(body, "terraform"):
            backend = next((kind for kind, _ in _labelled(settings, "backend")), backend)
            backend = "cloud" if "cloud" in settings else backend
    variables = {name: _variable(name, settings) for name, settings in declared.items()}
    return Module(variables, sorted(tfvars), backend, unreadable)


def parse_hcl(text: str) -> dict[str, Any]:
    import hcl2  # Slow to import, and most processes never need it.

    options = hcl2.SerializationOptions(
        strip_string_quotes=True, preserve_heredocs=False, explicit_blocks=False, with_comments=False
    )
    try:
        return hcl2.loads(text + "\n", serialization_options=options)
    except Exception as error:  # The parser and its transformer raise unrelated types.
        raise ValueError(str(error)) from error


def _is_override(name: str) -> bool:
    return f"_{name.partition('.')[0]}".endswith("_override")


def _is_automatic_tfvars(name: str) -> bool:
    name = name.removesuffix(".json")
    return name == "terraform.tfvars" or name.endswith(".auto.tfvars")


def _blocks(body: Any, kind: str) -> list[dict[str, Any]]:
    """JSON syntax allows one object where HCL always gives a list."""
    found = body.get(kind, []) if isinstance(body, dict) else []
    return [block for block in (found if isinstance(found, list) else [found]) if isinstance(block, dict)]


def _labelled(body: Any, kind: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for block in _blocks(body, kind):
        for label in block:
            for settings in _blocks(block, label):
                yield label, settings


def _variable(name: str, settings: dict[str, Any]) -> Variable:
    declared_type = str(settings.get("type", ""))
    if declared_type.startswith("${"):
        declared_type = declared_type[2:-1]
    return Variable(
        name=name,
        type=declared_type,
        required="default" not in settings,
        sensitive=settings.get("sensitive") is True or settings.get("ephemeral") is True,
        description=str(settings.get("description") or "").strip(),
        defaults_to_collection=isinstance(settings.get("default"), list | dict),
    )
