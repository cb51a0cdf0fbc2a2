"""Downloads over real TLS, from a server on loopback that serves release assets as GitHub's API does."""

import ipaddress
import ssl
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from gatebot.errors import GateError
from gatebot.snapshot.download import download

ASSET = "/repos/acme/search/releases/assets/7"
CONTENT = b"the asset's bytes"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.tokens.append(self.headers["Authorization"])
        wants_bytes = self.headers["Accept"] == "application/octet-stream"
        if self.path.endswith(ASSET):
            if wants_bytes:
                self.reply(302, b"", Location=self.server.storage)
            else:
                self.reply(200, b'{"id": 7}')
        elif self.path.startswith("/repos/") and wants_bytes:  # as for a tarball or an artifact
            self.reply(415, b"Must accept 'application/json'.")
        else:
            self.reply(200, CONTENT)

    def reply(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def certificate(tmp_path):
    """A file with a self-signed certificate for 127.0.0.1, and its key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=loopback")
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    pem = serialization.Encoding.PEM
    path = tmp_path / "loopback.pem"
    path.write_bytes(
        builder.add_extension(address, critical=False).sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return path


@pytest.fixture
def servers(certificate, monkeypatch):
    """The API, and the storage that it redirects to."""
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    api, storage = pair = [ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2)]
    for server in pair:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.url, server.tokens = f"https://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    api.storage = f"{storage.url}/blob"
    yield pair
    for server in pair:
        server.shutdown()
        server.server_close()


def fetch(url, folder):
    download(url, folder / "file", token="secret", announce=lambda _: None)
    return (folder / "file").read_bytes()


@pytest.mark.parametrize("prefix", ["", "/api/v3"])
def test_a_private_release_asset_comes_as_its_bytes_and_only_the_api_gets_the_token(
    servers, tmp_path, prefix
):
    api, storage = servers
    assert fetch(api.url + prefix + ASSET, tmp_path) == CONTENT
    assert (api.tokens, storage.tokens) == (["Bearer secret"], [None])


def test_the_rest_of_the_api_is_not_asked_for_bytes(servers, tmp_path):
    assert fetch(f"{servers[0].url}/repos/acme/search/tarball/v1", tmp_path) == CONTENT


def test_a_server_with_an_unknown_certificate_never_gets_the_token(servers, tmp_path, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(GateError, match="CERTIFICATE_VERIFY_FAILED"):
        fetch(servers[0].url + ASSET, tmp_path)
    assert (servers[0].tokens, (tmp_path / "file").exists()) == ([], False)
