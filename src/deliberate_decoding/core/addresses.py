"""A server's URL, with the parts that may hold a secret kept apart from those that may be shown."""

from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote, urlsplit

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.saving import digest


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str  # with its port
    path: str = field(repr=False)
    typed: str = field(repr=False)  # without the login and the query
    login: tuple[str, str] | None = field(repr=False)
    query: str = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> Self:
        """An error quotes no part of it, since in a faulty URL there is no telling where the secret is."""
        url = url.strip()
        try:
            parts = urlsplit(url)
            is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_valid = False
        # With an @ after the host, the start of a password would be taken for the host.
        if not (is_valid and url.isprintable() and url.count("@") == parts.netloc.count("@")):
            hint = "; percent-encode a password, and any @ after the host" * ("@" in url)
            raise InvalidInputError(
                f"the server's address must be an http:// or https:// URL, such as http://localhost/v1{hint}"
            )
        login = (unquote(parts.username or ""), unquote(parts.password or ""))
        return cls(
            scheme=parts.scheme,
            host=parts.netloc.rpartition("@")[2],
            path=parts.path.rstrip("/"),
            typed=url.partition("#")[0].partition("?")[0].rpartition("@")[2],
            login=login if any(login) else None,
            query=parts.query,
        )

    @property
    def base(self) -> str:
        return f"{self.scheme}://{self.host}{self.path}"

    @property
    def own_path(self) -> str:
        """All of the path but its usual end. A gateway may take its key there."""
        return self.path.removesuffix("/v1")

    @property
    def label(self) -> str:
        """Stands for the server in settings and results, which are made to be published."""
        return f"{self.scheme}://{self.host}/{digest(self.path)}" if self.own_path else self.typed
