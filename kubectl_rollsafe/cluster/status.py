"""The API server's refusals, as exceptions that carry its Status."""

import re
from collections.abc import Sequence
from http import HTTPStatus

from kubectl_rollsafe.errors import ClusterError
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Object

_LONGEST_LINE = 600
_WITHHELD = "the rest is withheld, as it may quote the Secret"
# The server's own sentences about a Secret that hold no value.
_WITHOUT_VALUES = (
    r'secrets( "[^"]*")? is forbidden: User "[^"]*" cannot .*'
    r'|(secrets|namespaces) "[^"]*" (not found|already exists)'
    r"|Apply failed with \d+ conflicts?: .*|conflict with .*|Operation cannot be fulfilled on .*"
    r"|Required value|Too long: [\w ]+|Forbidden: field is immutable when `immutable` is set"
)


class ApiError(ClusterError):
    """An answer that is no success, with the code, reason and causes of its Status."""

    def __init__(
        self,
        code: int,
        reason: str,
        message: str,
        causes: Sequence[Object] = (),
        *,
        about: str = "",
        doing: str = "",
    ) -> None:
        line = " ".join("".join(c if c.isprintable() else " " for c in message).split())
        line = line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}..."
        super().__init__(f"{doing}: {line}" if doing else line)
        self.code = code
        self.reason = reason
        self.message = message
        self.causes = list(causes)
        """Each has a `reason`, a `message` and a `field`, as far as the server gave them."""
        self.about = about
        """The name of the object that the server says this is about."""


class ForbiddenError(ApiError):
    pass


class NotFoundError(ApiError):
    pass


class ConflictError(ApiError):
    pass


class InvalidError(ApiError):
    pass


_BY_CODE = {403: ForbiddenError, 404: NotFoundError, 409: ConflictError, 422: InvalidError}


def error(method: str, path: str, code: int, answer: Object | None) -> ApiError:
    """The exception for a failed request. A body that is no Status is a proxy's, and left out."""
    status = answer if answer and answer.get("kind") == "Status" else {}
    phrase = next((known.phrase for known in HTTPStatus if known == code), "")
    reason = str(status.get("reason") or phrase.replace(" ", ""))
    message = str(status.get("message") or f"HTTP {code} {phrase}")
    causes = objects.dig(status, "details", "causes") or []
    if code == 401:
        message = "the server does not accept the credentials: log in again"
    elif method != "GET" and re.match(r"/api/v1/namespaces/[^/]+/secrets\b", path):
        message, causes = _without_values(status, f"HTTP {code} {phrase}", causes)
    about = str(objects.dig(status, "details", "name") or "")
    kind = _BY_CODE.get(code, ApiError)
    return kind(code, reason, message, causes, about=about, doing=f"{method} {path}")


def _without_values(status: Object, summary: str, causes: list[Object]) -> tuple[str, list[Object]]:
    """The message and causes of a refused Secret, less anything that may quote it."""

    def kept(text: str) -> str | None:
        return text if re.fullmatch(_WITHOUT_VALUES, text, re.DOTALL) else None

    def cleaned(text: str) -> str:
        immutable = text.startswith("Invalid value") and text.endswith(": field is immutable")
        return kept(text) or ("field is immutable" if immutable else f"refused; {_WITHHELD}")

    causes = [{**cause, "message": cleaned(cause.get("message", ""))} for cause in causes]
    details = "; ".join(f"{cause.get('field', '')}: {cause['message']}" for cause in causes)
    return kept(status.get("message", "")) or f"{summary}: {details or _WITHHELD}", causes
