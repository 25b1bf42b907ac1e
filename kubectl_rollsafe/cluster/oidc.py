"""Credentials from the `oidc` auth provider. A renewed token is kept in memory only."""

import base64
import json
import sys
import time
from typing import Any
from urllib.parse import quote_plus

from kubectl_rollsafe.cluster import credentials, transport
from kubectl_rollsafe.cluster.credentials import Credential
from kubectl_rollsafe.cluster.kubeconfig import Entry
from kubectl_rollsafe.errors import ClusterError

_CLOCK_SKEW_SECONDS = 10
_TIMEOUT_SECONDS = 30


class Provider:
    def __init__(self, user: Entry) -> None:
        provider = user.child("auth-provider")
        if provider.text("name") != "oidc":
            name = provider.text("name")
            raise user.error(f"kubectl has no auth provider {name!r} any more: use an exec plugin")
        self._user = user
        self._config = provider.child("config")
        self._id_token = self._config.text("id-token")
        self._refresh_token = self._config.text("refresh-token")

    def credential(self) -> Credential:
        if _expiry(self._id_token) <= time.time():
            self._renew()
        authorization = credentials.bearer(self._id_token, self._user)
        certificate = credentials.client_certificate(self._user)
        return Credential(authorization, certificate, _expiry(self._id_token))

    def _renew(self) -> None:
        issuer = self._config.text("idp-issuer-url").rstrip("/")
        if not (issuer and self._refresh_token):
            raise ClusterError("the OIDC token has expired and cannot be renewed: log in again")
        endpoint = self._ask(f"{issuer}/.well-known/openid-configuration", "token_endpoint")
        url = endpoint["token_endpoint"]
        form = {"grant_type": "refresh_token", "refresh_token": self._refresh_token}
        client = {"client_id": self._config.text("client-id")}
        if secret := self._config.text("client-secret"):
            client["client_secret"] = secret
        # Issuers want the client's secret in the header or in the form; kubectl tries both.
        pair = f"{quote_plus(client['client_id'])}:{quote_plus(secret)}"
        basic = f"Basic {base64.b64encode(pair.encode()).decode()}"
        try:
            tokens = self._ask(url, "id_token", form, basic)
        except ClusterError:
            tokens = self._ask(url, "id_token", form | client)
        self._id_token = tokens["id_token"]
        if (rotated := tokens.get("refresh_token")) and rotated != self._refresh_token:
            self._refresh_token = rotated
            print(
                "warning: the OIDC issuer replaced your refresh token, and the kubeconfig is left "
                "as it was: kubectl may ask you to log in again",
                file=sys.stderr,
            )

    def _ask(
        self, url: str, wanted: str, form: dict[str, str] | None = None, authorization: str = ""
    ) -> dict[str, Any]:
        route = transport.Route(url, self._config.pem("idp-certificate-authority"))
        headers = [("Authorization", authorization)] if authorization else []
        if form:
            headers.append(("Content-Type", "application/x-www-form-urlencoded"))
        request = transport.HttpRequest("POST" if form else "GET", url, headers, form)
        try:
            with transport.Pool(route) as pool:
                response = pool.send(request, _TIMEOUT_SECONDS)
        except transport.TransportError as error:
            raise ClusterError(f"cannot renew the OIDC token at {url}: {error}") from error
        answer = response.json() if response.status == 200 else None
        if not answer or not isinstance(answer.get(wanted), str):
            raise ClusterError(
                f"cannot renew the OIDC token: {url} gave no {wanted} (HTTP {response.status})"
            )
        return answer


def _expiry(token: str) -> float:
    """When to renew the token: 0 if it is unreadable. The server checks its signature."""
    try:
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        return float(claims["exp"]) - _CLOCK_SKEW_SECONDS
    except (LookupError, TypeError, ValueError):
        return 0
