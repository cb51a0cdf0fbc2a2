"""Finds the modules of a tree that its Python files import."""

import ast
import posixpath
from collections.abc import Iterable, Iterator, Sequence

from gatebot.init.tree import FileTree


def follow_imports(tree: FileTree, files: Sequence[str]) -> list[str]:
    """Return these files, and the tree's Python modules that they import, however indirectly."""
    found = list(dict.fromkeys(files))
    import_roots = dict.fromkeys([*map(posixpath.dirname, found), ".", "src"])
    for file in found:  # the list grows as the loop runs
        if not file.endswith(".py"):
            continue
        for level, name in _list_imports(tree.read_text(file)):
            folders = [posixpath.join(file, "../" * level)] if level else import_roots
            module = find_module(tree, name, folders, "__init__.py")
            if module and module not in found:
                found.append(module)
    return found


def find_module(tree: FileTree, name: str, folders: Iterable[str], package_file: str) -> str | None:
    """Return the file of a dotted name, from the first folder that has it. A package gives its `package_file`."""
    paths = []
    for folder in folders:
        stem = posixpath.normpath(posixpath.join(folder, name.replace(".", "/")))
        paths += [f"{stem}.py", f"{stem}/{package_file}"]
    return tree.find_first(paths)


def _list_imports(source: str) -> Iterator[tuple[int, str]]:
    """Yield each name that may be an imported module, after its number of leading dots."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError):  # perhaps written for a newer Python
        return
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield 0, alias.name
        elif isinstance(node, ast.ImportFrom):
            yield node.level, node.module or "__init__"
            prefix = f"{node.module}." if node.module else ""
            for alias in node.names:
                yield node.level, prefix + alias.name
