"""The only package that runs git.

`Repository` reads commits, trees and files. Each other module has the operations on one subject.
"""

from gatebot.git.command import GitError
from gatebot.git.entries import ABSENT, EXECUTABLE, LINK, REGULAR, SUBMODULE, Change, TreeEntry
from gatebot.git.repository import Repository

__all__ = [
    "ABSENT",
    "EXECUTABLE",
    "LINK",
    "REGULAR",
    "SUBMODULE",
    "Change",
    "GitError",
    "Repository",
    "TreeEntry",
]
