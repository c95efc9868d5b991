"""Which URLs a source may have, and how to compare and show them."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

from tfengine.errors import SourceError

DEFAULT_PORTS = {"http": 80, "https": 443}
SSH_URL = re.compile(r"(git\+)?ssh(\+git)?://|[\w.-]+@[\w.-]+:|[\w-]+(\.[\w-]+)+:(?!\d+(/|$))", re.IGNORECASE)
HOST_AND_PORT = re.compile(r"([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d*)?")


class Origin(NamedTuple):
    protocol: str
    host: str
    port: int

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.protocol}://{host}:{self.port}"


def origin_of(url: str) -> Origin | None:
    """Return None unless this is an HTTP or HTTPS URL with a plain host and a usable port."""
    try:
        parts = urlsplit(url.strip())
        port = parts.port
    except ValueError:
        return None
    # Strict, so that Python and curl cannot read different hosts from one URL.
    if parts.scheme not in DEFAULT_PORTS or not parts.hostname or not HOST_AND_PORT.fullmatch(parts.netloc):
        return None
    return Origin(parts.scheme, parts.hostname, DEFAULT_PORTS[parts.scheme] if port is None else port)


def check_url(url: str) -> str:
    """Return the URL as it should be stored. No message repeats it, as it may hold a secret."""
    url = url.strip().replace(" ", "%20")
    if SSH_URL.match(url):
        raise SourceError(
            "SSH URLs are not supported. Use the repository's HTTPS URL, such as "
            "https://github.com/acme/network.git, with a Connection Info if it is private."
        )
    scheme, separator, rest = url.partition("://")
    if not separator or scheme.lower() not in DEFAULT_PORTS:
        raise SourceError("The URL must start with https:// or http://.")
    is_valid = url.isprintable() and origin_of(url) is not None
    if not is_valid and "@" in rest:
        raise SourceError(
            "The URL has a user name or password in it. Remove everything between // and the host name, "
            "and put the user name and token in a Connection Info."
        )
    if not is_valid:
        raise SourceError("The URL is not valid. Check its host name and port.")
    return scheme.lower() + separator + rest


def without_user(url: str) -> str:
    return re.sub(r"^(https?://)[^/]*@", r"\1", url)


def displayed(url: str) -> str:
    """The URL for a message, without the query in which signed links carry their secret."""
    return re.split(r"[?#]", without_user(url))[0]
