"""Finds the files of a tree that a shell command runs.

The command is read and never run, so this finds the usual cases only.
"""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from gatebot.doctor.python_imports import find_module
from gatebot.init.tree import FileTree

INTERPRETER = re.compile(
    r"(python|pypy)[\d.]*|(ba|da|z)?sh|source|\.|node|tsx|deno|ruby|perl|Rscript|julia|inspect"
)
# Words that another command follows.
WRAPPERS = {"env", "exec", "time", "timeout", "nice", "uv", "poetry", "pdm", "hatch", "pipenv", "npx", "go"}
SHELL_KEYWORDS = {"if", "then", "else", "do", "{"}
# Programs that look for their instructions in a file with one of these names.
RECIPE_FILES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile"),
    "promptfoo": tuple(f"promptfooconfig.{ending}" for ending in ("yaml", "yml", "json", "js")),
    "npm": ("package.json",),
    "pnpm": ("package.json",),
    "yarn": ("package.json",),
}
# These are never the script. One may come before it, as the value of `uv run --with-requirements` does.
DATA_SUFFIXES = (".txt", ".toml", ".json", ".jsonl", ".env")
SCRIPT_PATH = re.compile(r"[\w.][\w./-]*\.(py|sh|js|mjs|ts|rb|pl)")  # relative, and with no variable
SEPARATORS = ";&|()\n"
MAX_DEPTH = 3  # of shell scripts that start shell scripts


class ShellCall(NamedTuple):
    """One simple command: a program and its arguments."""

    words: Sequence[str]
    folder: str  # where it starts, from the repository's root
    within: tuple[str, ...]  # the shell scripts that lead to it

    def resolve(self, word: str) -> str:
        """Return the path that a word names, from the repository's root."""
        return posixpath.normpath(posixpath.join(self.folder, word))


def walk_calls(
    tree: FileTree, command: str, folder: str = ".", within: tuple[str, ...] = ()
) -> Iterator[ShellCall]:
    """Yield the simple commands in `command`, each followed by those of the shell script that it starts."""
    for words in _split_commands(command):
        call = ShellCall(words, folder, within)
        if words[0] == "cd":
            folder = call.resolve(words[-1])
            continue
        yield call
        if posixpath.basename(words[0]) in ("sh", "bash") and "-c" in words[:-1]:
            yield from walk_calls(tree, words[words.index("-c") + 1], folder, within)
        elif len(within) < MAX_DEPTH:
            script = find_script(tree, call)
            if script and script.endswith((".sh", ".bash")):
                yield from walk_calls(tree, tree.read_text(script), folder, (*within, script))


def find_script(tree: FileTree, call: ShellCall) -> str | None:
    """Return the file of the tree that a call starts, as opposed to those that it is given."""
    after_launcher = False  # an interpreter or a wrapper, whose own options come before the script
    for previous, word in pairwise(["", *call.words]):
        if word == "pytest" or previous == "-c":
            return None
        if previous == "-m":
            return find_module(tree, word, [call.folder], "__main__.py")
        may_be_script = (after_launcher or "/" in word) and not word.endswith(DATA_SUFFIXES)
        if may_be_script and call.resolve(word) in tree:
            return call.resolve(word)
        name = posixpath.basename(word)
        program = name.partition("@")[0]  # without the version, as in `npx promptfoo@1`
        if program in RECIPE_FILES:
            return _find_recipe(tree, call, RECIPE_FILES[program])
        if name in WRAPPERS or name in SHELL_KEYWORDS or INTERPRETER.fullmatch(name):
            after_launcher = True
        elif not after_launcher and "=" not in word:  # a program from outside the tree
            return None
    return None


def _find_recipe(tree: FileTree, call: ShellCall, usual_names: Sequence[str]) -> str | None:
    given = [word for flag, word in pairwise(call.words) if flag in ("-f", "-c", "--config")]
    return tree.find_first([call.resolve(name) for name in given or usual_names])


def list_missing_scripts(tree: FileTree, command: str) -> list[str]:
    """Return the scripts that a command gives to an interpreter, and that the tree lacks."""
    scripts = [
        call.resolve(word)
        for call in walk_calls(tree, command)
        if not call.within
        for program, word in pairwise(call.words[:2])
        if INTERPRETER.fullmatch(posixpath.basename(program)) and SCRIPT_PATH.fullmatch(word)
    ]
    return [script for script in scripts if script not in tree]


def list_named_files(tree: FileTree, call: ShellCall) -> list[str]:
    """Return a call's script, and every file of the tree that is an argument or the value of one."""
    arguments = [call.resolve(word.rpartition("=")[2]) for word in call.words]
    return [path for path in (find_script(tree, call), *arguments) if path and path in tree]


def _split_commands(text: str) -> Iterator[list[str]]:
    """Yield the words of each simple command."""
    without_comments = re.sub(r"(?m)^\s*#.*", "", text)
    lexer = shlex.shlex(without_comments.replace("\\\n", " "), posix=True, punctuation_chars=SEPARATORS)
    lexer.whitespace = " \t"
    lexer.whitespace_split = True
    lexer.commenters = ""
    words: list[str] = []
    try:
        for word in lexer:
            if word.strip(SEPARATORS):
                words.append(word)
            elif word and words:
                yield words
                words = []
    except ValueError:  # an open quote, as in a here-document: what came before it still counts
        pass
    if words:
        yield words
