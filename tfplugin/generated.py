"""Text that we generate: type stubs, and what installs our provider."""

from typing import Any


def render(template: str, **values: Any) -> str:
    # Slow to import, and Terraform starts our provider several times for each command.
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader("tfplugin"),
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    return templates.get_template(template).render(values)
