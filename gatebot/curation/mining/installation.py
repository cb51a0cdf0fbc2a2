"""Stands in for the files that installing a Python package makes, which no commit has."""

import posixpath
import re
from collections.abc import Collection, Mapping

IMPORTS_VERSION = re.compile(r"^[ \t]*from +(?:\w*\._version +import|\. +import +_version)\b", re.MULTILINE)
READS_METADATA = re.compile(r"\bimportlib[._]metadata\b|\bimportlib +import +metadata\b|\bget_distribution\(")
VERSION_MODULE = '__version__ = version = "0.0.0"\n__version_tuple__ = version_tuple = (0, 0, 0)\n'
METADATA = "Metadata-Version: 2.1\nName: {name}\nVersion: 0.0.0\n"


def make_installed_files(texts: Mapping[str, str], committed: Collection[str]) -> dict[str, str]:
    """Return the text, by path, of each file that the packages among `texts` need to learn their own version."""
    files = {}
    for path, text in texts.items():
        package, name = posixpath.split(path)
        if not (package and name == "__init__.py"):
            continue
        if IMPORTS_VERSION.search(text):
            files[f"{package}/_version.py"] = VERSION_MODULE
        if READS_METADATA.search(text):
            files[f"{package}-0.0.0.dist-info/METADATA"] = METADATA.format(name=posixpath.basename(package))
    return {path: text for path, text in files.items() if path not in committed}
