import contextlib
import http.server
import io
import os
import stat
import tarfile
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from gatebot.cache import locate_cache_folder
from gatebot.errors import GateError
from gatebot.snapshot.cache import obtain_snapshot
from gatebot.snapshot.digest import digest_folder
from gatebot.snapshot.download import download

WRONG = "sha256:" + "0" * 64


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self.headers.get("Authorization"))
        fault = self.server.faults.pop(0) if self.server.faults else 200
        if fault == "hang up":
            return
        redirect = str(fault).startswith(("/", "http"))
        self.send_response(302 if redirect else 200 if fault == "cut" else fault)
        if redirect:
            self.send_header("Location", fault)
        self.send_header("Content-Length", str(len(self.server.body)))
        self.end_headers()
        with contextlib.suppress(OSError):
            self.wfile.write(self.server.body[: 10 if fault == "cut" else None])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def serve():
    with contextlib.ExitStack() as stack:

        def start(body, *faults):
            server = stack.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            server.body, server.faults, server.seen = body, list(faults), []
            server.url = f"http://127.0.0.1:{server.server_port}/index.tar"
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(server.shutdown)
            return server

        yield start


def pack_folder(folder, name=".", compression=""):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode=f"w:{compression}") as tar:
        tar.add(folder, name)
    return data.getvalue()


def craft_archive(*members):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as tar:
        for name, kind, target in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, target
            tar.addfile(member)
    return data.getvalue()


def get(source, digest, token=None, said=None):
    return obtain_snapshot(str(source), digest, token=token, announce=([] if said is None else said).append)


def error_from(*arguments, **options):
    with pytest.raises(GateError) as caught:
        get(*arguments, **options)
    return caught.value


def cached():
    return [path for path in (locate_cache_folder() / "snapshots").iterdir() if path.suffix != ".lock"]


def test_a_folder_is_copied_and_stays_frozen(store):
    digest = digest_folder(store)
    (store / "a.txt").chmod(0o444)
    entry = get(store, digest)
    (store / "sub/tool").write_text("moved on")
    assert digest_folder(entry) == digest
    assert [stat.S_IMODE(path.stat().st_mode) for path in (entry, entry / "a.txt")] == [0o700, 0o644]


def test_a_wrong_digest_gives_both_and_caches_nothing(store, serve):
    for source in (store, serve(pack_folder(store)).url, serve(pack_folder(store, "index")).url):
        error = error_from(source, WRONG)
        assert error.code == "snapshot-mismatch"
        assert WRONG in error.message and digest_folder(store) in error.message
        assert cached() == []


def test_a_warm_cache_does_not_hide_a_changed_folder(store):
    digest = digest_folder(store)
    get(store, digest)
    (store / "new").touch()
    assert error_from(store, digest).code == "snapshot-mismatch"


@pytest.mark.parametrize("damage", [lambda path: path.write_text("x"), os.mkfifo])
def test_a_damaged_entry_is_rebuilt(store, damage):
    digest, said = digest_folder(store), []
    damage(get(store, digest) / "extra")
    assert digest_folder(get(store, digest, said=said)) == digest
    assert any("damaged" in line for line in said)


def test_concurrent_users_download_once(store, serve):
    server, digest = serve(pack_folder(store)), digest_folder(store)
    with ThreadPoolExecutor(4) as pool:
        entries = set(pool.map(lambda _: get(server.url, digest), range(4)))
    assert [digest_folder(entry) for entry in entries] == [digest]
    assert len(server.seen) == 1


@pytest.mark.parametrize("compression", ["", "gz", "bz2", "xz"])
@pytest.mark.parametrize("top", [".", "index"])
def test_an_archive_has_its_folders_digest(store, serve, compression, top):
    (store / "hard").hardlink_to(store / "a.txt")
    (store / "untidy").symlink_to("./sub/")
    digest = digest_folder(store)
    assert digest_folder(get(serve(pack_folder(store, top, compression)).url, digest)) == digest


@pytest.mark.parametrize(
    "members",
    [
        [("../../escaped", tarfile.REGTYPE, "")],
        [("{tmp}/escaped", tarfile.REGTYPE, "")],
        [("way", tarfile.SYMTYPE, "{tmp}")],
        [("way", tarfile.SYMTYPE, "../..")],
        [("way", tarfile.SYMTYPE, "."), ("way/escaped", tarfile.REGTYPE, "")],
        [("way", tarfile.SYMTYPE, "escaped"), ("way", tarfile.REGTYPE, "")],
        [("way", tarfile.LNKTYPE, "../archive")],
        [("queue", tarfile.FIFOTYPE, "")],
    ],
)
def test_escaping_members_are_refused(serve, tmp_path, members):
    members = [(name.format(tmp=tmp_path), kind, to.format(tmp=tmp_path)) for name, kind, to in members]
    error = error_from(serve(craft_archive(*members)).url, WRONG)
    assert error.code == "invalid-snapshot" and members[-1][0] in error.message
    assert cached() == list(tmp_path.iterdir()) == []


def test_what_is_not_a_whole_archive_is_refused(store, serve):
    for body in (b"", b"<html>Sign in</html>", pack_folder(store, compression="gz")[:100]):
        assert error_from(serve(body).url, WRONG).code == "invalid-snapshot"


def test_an_archive_must_fit_the_limits(store, serve, monkeypatch):
    (store / "zeros").write_bytes(bytes(2_000_000))
    url = serve(pack_folder(store, compression="gz")).url
    with monkeypatch.context() as patch:
        patch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=1_000_000))
        assert error_from(url, WRONG).code == "too-large"
    monkeypatch.setattr("gatebot.snapshot.listing.MAX_ENTRIES", 3)
    assert error_from(url, WRONG).code == "too-large"


def test_passing_faults_are_retried(store, serve):
    server = serve(pack_folder(store), 503, "cut", 429, "hang up")
    assert get(server.url, digest_folder(store)).is_dir()
    assert len(server.seen) == 5


@pytest.mark.parametrize(("faults", "requests"), [([404], 1), ([500] * 9, 5), (["/again"] * 20, 11)])
def test_lasting_faults_end_without_showing_secrets(serve, faults, requests):
    server, said = serve(b"", *faults), []
    url = server.url.replace("//", "//user:hush@") + "?signature=hush"
    error = error_from(url, WRONG, token="hush", said=said)
    assert (error.code, len(server.seen)) == ("download-failed", requests)
    assert server.url in error.message
    assert "hush" not in "".join(said + traceback.format_exception(error))


def test_the_token_stays_with_its_origin(store, serve):
    other = serve(pack_folder(store))
    first = serve(b"", "/moved", other.url)
    get(first.url, digest_folder(store), token="secret\n")
    assert (first.seen, other.seen) == (["Bearer secret"] * 2, [None])


def test_the_token_never_travels_in_clear_text(serve, monkeypatch):
    server = serve(b"")
    monkeypatch.setattr("gatebot.snapshot.download._is_loopback", lambda host: False)
    assert "clear text" in error_from(server.url, WRONG, token="secret").message
    assert server.seen == []


def test_a_proxy_does_not_catch_loopback(store, serve, monkeypatch):
    proxy = serve(b"")
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, proxy.url)
    monkeypatch.setenv("no_proxy", "")
    assert get(serve(pack_folder(store)).url, digest_folder(store)).is_dir()
    assert proxy.seen == []


def test_a_download_reports_progress_and_keeps_to_its_limit(serve, tmp_path, monkeypatch):
    monkeypatch.setattr("gatebot.snapshot.download.PROGRESS_SECONDS", 0)
    url, file, said = serve(bytes(2 << 20)).url, tmp_path / "file", []
    download(url, file, token=None, announce=said.append)
    assert said[-1].endswith("2 of 2 MiB")
    with pytest.raises(GateError, match="larger than"):
        download(url, file, token=None, announce=said.append, limit=1 << 20)
    assert not file.exists()
