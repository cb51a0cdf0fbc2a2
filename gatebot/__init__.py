"""Gate machine-written pull requests. The Python modules are internal: use the command line."""

__version__ = "0.2.0"
