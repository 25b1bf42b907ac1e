"""A kubectl plugin. Its interface is the command line; every module in here is private."""

__all__ = ["__version__"]

__version__ = "0.1.0"
