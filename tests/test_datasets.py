"""Downloads are tested against a loopback server, never the public address."""

import http.server
import threading

import pytest

import cogfit
from cogfit import DataError


@pytest.fixture
def server(shared, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    pages = {
        "/data.csv": (shared / "data" / "speekenbrink2015.csv").read_bytes(),
        "/sign-in": b"<html>Please sign in</html>",
    }

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            self.send_response(200 if self.path in pages else 404)
            self.end_headers()
            self.wfile.write(pages.get(self.path, b""))

        def log_message(self, *arguments):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_downloads_once(server, tmp_path, speekenbrink):
    for _ in range(2):
        data = cogfit.datasets.speekenbrink2015(cache=tmp_path, url=f"{server.url}/data.csv")
        assert data.fingerprint == speekenbrink.fingerprint
    assert server.requests == ["/data.csv"]


def test_a_damaged_cache_is_replaced(server, tmp_path, monkeypatch):
    monkeypatch.setenv("COGFIT_DATA", str(tmp_path))
    path = cogfit.datasets.speekenbrink2015_path(url=f"{server.url}/data.csv")
    assert path.parent == tmp_path.resolve()
    whole = path.read_bytes()
    path.write_bytes(whole[:1000])
    assert cogfit.datasets.speekenbrink2015_path(url=f"{server.url}/data.csv").read_bytes() == whole


@pytest.mark.parametrize(("page", "message"), [("sign-in", "checksum"), ("gone", "have moved")])
def test_a_wrong_answer_is_not_kept(server, tmp_path, page, message):
    with pytest.raises(DataError, match=message):
        cogfit.datasets.speekenbrink2015(cache=tmp_path, url=f"{server.url}/{page}")
    assert not list(tmp_path.iterdir())


def test_offline(server, tmp_path):
    server.shutdown()
    server.server_close()
    with pytest.raises(DataError, match=r"offline.*save it as .*Konstantinidis_2015\.csv"):
        cogfit.datasets.speekenbrink2015(cache=tmp_path, url=f"{server.url}/data.csv")
