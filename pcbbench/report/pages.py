"""HTML from templates. Every value is escaped, and a page loads nothing from elsewhere."""

from base64 import b64encode
from functools import cache
from typing import TYPE_CHECKING

from pcbbench import __version__
from pcbbench.core.text import printable

if TYPE_CHECKING:
    from jinja2 import Environment

_MEDIA_TYPES = {
    "png": "image/png",
    "jpg": "image/jpeg",
    "webp": "image/webp",
    "svg": "image/svg+xml",
    "csv": "text/csv",
    "md": "text/markdown",
    "tex": "application/x-tex",
}


def render_page(template: str, package: str = "pcbbench.report", /, **values: object) -> str:
    """Fill a file from `package`'s templates folder. It can extend `base.html`."""
    return _environment(package).get_template(template).render(values)


def data_address(content: bytes, format: str) -> str:
    return f"data:{_MEDIA_TYPES[format]};base64,{b64encode(content).decode()}"


@cache
def _environment(package: str) -> "Environment":
    from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("pcbbench.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals["version"] = __version__
    environment.filters["data_address"] = data_address
    return environment
