"""An image's files on this machine. Nothing here runs them.

fetching     from a reference to an unpacked image in the cache
crane        registries
archives     OCI layouts and saved tarballs
logins       which logins of the pull Secrets are for an image
platforms    which of an index's images runs here
imagefiles   layers, and paths that stay inside
"""
