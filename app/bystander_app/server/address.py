"""Where the dashboard listens, and how a person reaches it."""

import errno
import ipaddress
import os
import re
import secrets
import shlex
import socket
from dataclasses import dataclass
from urllib.parse import quote

from bystander import BystanderError
from bystander.audit import default_author
from bystander_app.server.guard import host_of

MIN_TOKEN_LENGTH = 16


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    base_path: str
    # Host names beyond loopback's that the dashboard answers to.
    names: tuple[str, ...]
    token: str

    @property
    def local_url(self) -> str:
        return self._url("localhost" if self._reached_as_localhost else self.host)

    def directions(self) -> list[str]:
        lines = [f"Dashboard: {self.local_url}"]
        if not _is_loopback(self.host):
            lines.append(f"From the network: {self._url(socket.gethostname())}")
        target = "localhost" if self._reached_as_localhost else _bracketed(self.host)
        login = shlex.quote(f"{default_author()}@{socket.gethostname()}")
        return [*lines, f"From another machine: ssh -L {self.port}:{target}:{self.port} {login}"]

    @property
    def _reached_as_localhost(self) -> bool:
        return self.host in ("127.0.0.1", "localhost", "0.0.0.0", "::")

    def _url(self, host: str) -> str:
        path = f"/{self.base_path}/" if self.base_path else "/"
        return f"http://{_bracketed(host)}:{self.port}{path}?token={quote(self.token)}"


def choose_address(host: str, port: int, base_path: str = "", allowed_hosts: tuple[str, ...] = ()) -> Address:
    base_path = base_path.strip("/")
    if not re.fullmatch(r"[\w./@~-]*", base_path, re.ASCII):
        raise BystanderError(f"--base-path takes a path such as /bystander, not {base_path!r}.")
    _require_free(host, port)
    names = tuple(host_of(name) for name in allowed_hosts)
    if not _is_loopback(host):
        names += (socket.gethostname().lower(), host.lower())
    token = os.environ.get("BYSTANDER_TOKEN") or None
    if token and not re.fullmatch(rf"[\w.~-]{{{MIN_TOKEN_LENGTH},}}", token, re.ASCII):
        raise BystanderError(f"BYSTANDER_TOKEN needs at least {MIN_TOKEN_LENGTH} letters, digits or dashes.")
    # Even on loopback, which every user of the machine can reach.
    return Address(host, port, base_path, names, token or secrets.token_urlsafe(32))


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _require_free(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise BystanderError(
                f"Port {port} is in use. Stop what is using it, or choose another with --port {port + 1}."
            ) from error
        raise BystanderError(f"Cannot listen on {host}:{port}: {error}. Check --host and --port.") from error
