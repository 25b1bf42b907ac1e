"""An image's files on this machine. Nothing here runs them.

fetching     from a reference to an unpacked image in the cache
crane        registries
archives     OCI layouts and saved tarballs
imagefiles   unpacking, and paths that stay inside
"""
