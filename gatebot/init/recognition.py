"""Finds the evaluations that a repository already has, and fits their recipes to its files."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gatebot.errors import GateError
from gatebot.init.recipes import NAME, PLACES, RECIPES, Recipe
from gatebot.init.tree import FileTree
from gatebot.protect.matcher import PathMatcher
from gatebot.protect.patterns import parse_pattern

# Such a path means only itself in TOML, in a shell and as a pattern. Files with other names are passed over.
PLAIN_PATH = re.compile(r"\w[\w./-]*")
OTHER_PEOPLES = re.compile(r"(^|/)(node_modules|site-packages|_?vendor(ed)?|third_party|testdata|fixtures)/")
TESTS_FOLDER = re.compile(r"(^|/)tests?(?=/)")
BENCHMARKS_FOLDER = re.compile(r"(^|/)bench(marks?)?(?=/)")


class Offer(NamedTuple):
    """A recipe, fitted to a repository."""

    recipe: Recipe
    suite: str  # the whole table
    paths: list[str]  # for protect.paths
    add_only: list[str]


def find_offers(tree: FileTree) -> list[Offer]:
    """Return an offer for each tool that the tree has files for."""
    paths = [path for path in tree.modes if PLAIN_PATH.fullmatch(path) and not OTHER_PEOPLES.search(path)]
    offers = []
    for recipe in RECIPES:
        files = _find_files(tree, recipe, paths)
        if files:
            offers.append(_fit_recipe(tree, recipe, files))
    return offers


def read_if_possible(tree: FileTree, path: str) -> str:
    """Return a file's text, or none of it if it is too large or unreadable: a recipe is only an offer."""
    try:
        return tree.read_text(path)
    except (GateError, OSError):
        return ""


def _find_files(tree: FileTree, recipe: Recipe, paths: Sequence[str]) -> list[str]:
    """Return those of `paths` that are the tool's."""
    if recipe.manifest:
        manifest, text = recipe.manifest
        if text not in read_if_possible(tree, manifest):
            return []
    matcher = _build_matcher(recipe.files)
    files = [path for path in paths if matcher.find_rule(path)]
    if recipe.unless:
        files = [path for path in files if not re.search(recipe.unless, path)]
    if recipe.sign:
        files = [path for path in files if re.search(recipe.sign, read_if_possible(tree, path), re.MULTILINE)]
    return files


def _fit_recipe(tree: FileTree, recipe: Recipe, files: list[str]) -> Offer:
    places: list[str] = []
    if recipe.protects == "first":
        places = [min(files, key=lambda path: path.count("/"))]
        own = list(places)
    elif recipe.protects == "folders":
        places, own = _fit_folders(recipe, files)
    else:
        own = _select_matching(recipe.files, files)
    own += _select_matching(recipe.test_data, tree.modes)
    settings = [*_select_matching(recipe.settings, tree.modes), *recipe.forbidden]
    keys = recipe.suite
    if NAME in re.compile(recipe.sign).groupindex:
        names = re.findall(recipe.sign, read_if_possible(tree, places[0]))
        keys = keys.replace(NAME, names[0])
    keys = keys.replace(f" {PLACES}", "".join(f" {place}" for place in places))
    suite = f"[suites.{recipe.name}]\n{keys}"
    if recipe.is_tests:
        return Offer(recipe, suite, settings, add_only=own)
    return Offer(recipe, suite, own + settings, add_only=[])


def _fit_folders(recipe: Recipe, files: list[str]) -> tuple[list[str], list[str]]:
    """Return what to start pytest on, and the patterns that protect it."""
    folder_name = TESTS_FOLDER if recipe.is_tests else BENCHMARKS_FOLDER
    folder_by_file = {path: _find_folder(path, folder_name) for path in files}
    folders = list(dict.fromkeys(folder for folder in folder_by_file.values() if folder))
    patterns = [f"{folder}/**" for folder in folders]
    elsewhere = [path for path in files if not folder_by_file[path]]
    if not recipe.is_tests:  # the files are named, since pytest would not collect bench_x.py by itself
        return files, patterns + elsewhere
    if elsewhere:  # pytest is left to find them, so that one that is added runs too
        return [], patterns + _select_matching(recipe.files, elsewhere)
    return folders, patterns


def _find_folder(path: str, name: re.Pattern[str]) -> str:
    """Return the outermost folder of such a name that a file is in, or nothing."""
    match = name.search(path)
    return path[: match.end()] if match else ""


def _select_matching(patterns: Sequence[str], paths: Iterable[str]) -> list[str]:
    """Return enough of the patterns to cover those of `paths` that any of them matches."""
    if not patterns:
        return []
    matcher = _build_matcher(patterns)
    matched = {matcher.find_rule(path) for path in paths}
    return [pattern for pattern in patterns if pattern in matched]


def _build_matcher(patterns: Sequence[str]) -> PathMatcher:
    return PathMatcher([parse_pattern(pattern, "a recipe") for pattern in patterns])
