"""Who may do what: keys, host names and origins."""

import hashlib
import hmac
import ipaddress
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import Scope

from bitprint.errors import ArgumentError

# Every route that is not named here needs the full key, so a new one starts out guarded.
PUBLIC = re.compile(r"(GET|HEAD) /(|health|openapi\.json|favicon\.ico|page/[\w.-]+)")
RECOGNIZING = re.compile(
    r"POST /(|api/recognize(/batch)?|api/count|index/searcher)|GET /api/(access|references/\d+/thumbnail)"
)
FULL_ACCESS = "bitprint.full_access"  # the key in a request's scope under which the gate notes it
TICKET_ROUNDS = 100_000  # of hashing, so that a ticket is no quick way to test guesses at the full key
HOST = re.compile(r"(?:\[(?P<address>[0-9a-f:.]+)\]|(?P<name>[\w.-]+))(?::\d*)?")
ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://(?P<host>[^/\s]+)")


@dataclass(frozen=True)
class Access:
    """The rules of one server.

    Attributes:
        key: if set, every route that reads or changes the gallery needs it.
        recognize_key: a second key, which can only recognise.
        hosts: the names that the server answers to, besides localhost and numeric addresses. With a key and none of
            these, it answers to any.
        origins: other sites whose pages may call it, such as "https://app.example.org"; or "*", with a key.
    """

    key: str | None = field(default=None, repr=False)
    recognize_key: str | None = field(default=None, repr=False)
    hosts: Sequence[str] = ()
    origins: Sequence[str] = ()

    def __post_init__(self) -> None:
        if any(key is not None and not re.fullmatch(r"[!-~]+", key) for key in (self.key, self.recognize_key)):
            raise ArgumentError("a key must be one or more ASCII letters, digits or punctuation marks, with no spaces")
        if self.recognize_key and self.key in (None, self.recognize_key):
            raise ArgumentError("a recognise-only key needs a different API key beside it, to guard the rest")
        names = [_host_name(host) for host in self.hosts]
        if "" in names:
            raise ArgumentError(f"a host is a name such as scanner.example.org, not {self.hosts[names.index('')]!r}")
        origins = [origin.lower().removesuffix("/") for origin in self.origins]
        for origin in origins:
            if not (ORIGIN.fullmatch(origin) or (origin == "*" and self.key)):
                raise ArgumentError(f"an origin is like https://example.org, or * with an API key; not {origin!r}")
        object.__setattr__(self, "hosts", tuple(names))
        object.__setattr__(self, "origins", tuple(origins))

    def check_site(self, request: str, headers: Headers) -> None:
        """Refuse what a page from another site makes a browser send. `request` is the method and the path."""
        host, origin, site = headers.get("host", "localhost"), headers.get("origin"), headers.get("sec-fetch-site")
        if not self._answers_to(_host_name(host)):
            raise HTTPException(403, f"this server does not answer to the host {host!r}: see --allow-host")
        if origin is None:  # browsers name no origin when they follow a link, or load a picture or a script
            foreign = site in ("cross-site", "same-site") and not PUBLIC.fullmatch(request)
        else:
            parts = ORIGIN.fullmatch(origin)
            own = site == "same-origin" or (site is None and parts is not None and parts["host"] == host.lower())
            foreign = not (own or origin in self.origins or "*" in self.origins)
        if foreign:
            raise HTTPException(
                403, f"pages from {origin or 'other sites'} may not use this server: see --allow-origin"
            )

    def check_key(self, request: str, headers: Headers) -> bool:
        """Refuse a request that lacks the key for its route. True if it has full access."""
        if self.key is None or PUBLIC.fullmatch(request):
            return self.key is None
        scheme, _, token = headers.get("authorization", "").partition(" ")
        given = headers.get("x-api-key") or headers.get("authkey") or (token if scheme.lower() == "bearer" else "")
        if hmac.compare_digest(given.encode(), self.key.encode()):
            return True
        if not (self.recognize_key and hmac.compare_digest(given.encode(), self.recognize_key.encode())):
            message = "the API key is wrong" if given else "an API key is needed: send Authorization: Bearer KEY"
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
        if not RECOGNIZING.fullmatch(request):
            raise HTTPException(403, "this key can only recognise")
        return False

    def ticket(self, reference_id: int) -> str:
        """Proof that a reference was matched, which lets the recognise-only key see its thumbnail."""
        return hmac.new(self._ticket_secret, str(reference_id).encode(), "sha256").hexdigest()[:32]

    def honours(self, ticket: str, reference_id: int) -> bool:
        """Whether a ticket is that reference's."""
        return hmac.compare_digest(ticket.encode(), self.ticket(reference_id).encode())

    @cached_property
    def _ticket_secret(self) -> bytes:
        """Made from the full key, so that tickets hold across restarts and on every server that has the key."""
        return hashlib.pbkdf2_hmac("sha256", (self.key or "").encode(), b"bitprint tickets", TICKET_ROUNDS)

    def _answers_to(self, name: str) -> bool:
        """Another site can point a name of its own at this server. It cannot do that with a number, nor know a key."""
        if name == "localhost" or name in self.hosts or (self.key and not self.hosts):
            return True
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return False
        return True


def has_full_access(scope: Scope) -> bool:
    """False for a request that came with the recognise-only key."""
    return scope[FULL_ACCESS]


def _host_name(host: str) -> str:
    """A Host header less its port; empty if it is malformed."""
    parts = HOST.fullmatch(host.lower())
    return parts["address"] or parts["name"] if parts else ""
