"""The API server, on the client: what a write stores, or why it is refused.

`storage` and `apply` are the ways in, and `migration` adds kubectl's share of a server-side apply.
`noop` proves quickly that a write changes nothing.
Whatever a cluster's owner can configure (webhooks, policies, quotas, feature gates switched away
from their default) is not here: only a server dry-run sees that.
"""
