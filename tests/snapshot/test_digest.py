import hashlib
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatebot.snapshot.digest import HashedEntry, digest_entries, digest_folder


def sha(data):
    return hashlib.sha256(data).hexdigest()


def test_the_format_never_changes(store, gatebot):
    records = [
        "gatebot/snapshot/1",
        "100644 " + sha(b"alpha\n") + " a.txt",
        "040000 " + sha(b"") + " sub/empty",
        "120000 " + sha(b"../a.txt") + " sub/link",
        "100755 " + sha(b"#!/bin/sh\n") + " sub/tool",
    ]
    digest = "sha256:" + sha("".join(f"{record}\0" for record in records).encode())
    assert digest == "sha256:d8dc3d63f154a843a6bfcc26a9d97f5d4f3998d5ed4a90d010beb620486ec9ab"
    assert gatebot("replica", "id", store).stdout == digest + "\n"
    assert gatebot("replica", "id", store, "--json").json["digest"] == digest


@pytest.mark.parametrize(
    "change",
    [
        lambda store: (store / "a.txt").write_text("alphA\n"),
        lambda store: (store / "a.txt").chmod(0o744),
        lambda store: (store / "a.txt").rename(store / "b.txt"),
        lambda store: (store / "sub/empty").rmdir(),
        lambda store: ((store / "sub/link").unlink(), (store / "sub/link").write_text("../a.txt")),
    ],
)
def test_paths_modes_and_contents_count(store, change):
    before = digest_folder(store)
    change(store)
    assert digest_folder(store) != before


def test_times_and_the_umask_do_not(store):
    before = digest_folder(store)
    for path, mode in {"a.txt": 0o400, "sub": 0o700, "sub/tool": 0o700}.items():
        (store / path).chmod(mode)
        os.utime(store / path, (1, 1))
    assert digest_folder(store) == before


def test_git_agrees(repo):
    files = {"d/a": "1", "d.b": "2", "run": ("100755", "3"), "link": ("120000", "./d/"), "odd\n\udcff": "4"}
    repo.commit("main", {f"data/{path}": content for path, content in files.items()})
    repo.checkout()
    items = []
    for record in repo.git("ls-tree", "-rtz", "main:data").split("\0")[:-1]:
        mode, kind, blob, path = record.split(maxsplit=3)
        items.append(
            HashedEntry(path, mode, sha(repo.git("cat-file", "-p", blob).encode() if kind == "blob" else b""))
        )
    assert digest_entries(items) == digest_folder(repo.path / "data")


LISTINGS = st.dictionaries(st.text("ab \n0", min_size=1, max_size=3), st.sampled_from(["100644", "120000"]))


@given(LISTINGS, LISTINGS)
def test_only_equal_listings_share_a_digest(one, other):
    first, second = ([HashedEntry(path, mode, sha(b"")) for path, mode in it.items()] for it in (one, other))
    assert digest_entries(first) == digest_entries(reversed(first))
    assert (digest_entries(first) == digest_entries(second)) == (one == other)


@pytest.mark.parametrize("target", ["../outside", "../store/a.txt", "{store}/a.txt", "sub/up/.."])
def test_a_link_that_leads_out_is_named(store, gatebot, target):
    (store / "sub/up").symlink_to("..")
    (store / "way").symlink_to(target.format(store=store))
    ran = gatebot("replica", "id", store, "--json")
    assert ran.codes == ["invalid-snapshot"]
    assert "way -> " in ran.message and "sub/up ->" not in ran.message


def test_dangling_and_looping_links_stay_inside(store, gatebot):
    (store / "loop").symlink_to("loop")
    (store / "dangling").symlink_to("nothing")
    assert gatebot("replica", "id", store).code == 0


def test_a_pipe_and_a_missing_folder_are_named(store, gatebot):
    os.mkfifo(store / "queue")
    assert "queue" in gatebot("replica", "id", store, "--json").message
    assert "nowhere: it does not exist" in gatebot("replica", "id", "nowhere", "--json").message
