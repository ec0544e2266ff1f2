import hashlib
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from fsl_core.data import arsc, download, omniglot, texts
from fsl_core.errors import DataError

CONTENT = b"a benchmark file\n" * 500


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        if time.monotonic() < self.server.busy_until:
            self.send_response(429)
            self.send_header("Retry-After", "2")
            self.end_headers()
            return
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.body, server.status, server.requests, server.busy_until = CONTENT, 200, 0, 0
    server.address = f"http://127.0.0.1:{server.server_port}/file.txt"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    (tmp_path / "registry.txt").write_text(
        f"set/file.txt sha256:{hashlib.sha256(CONTENT).hexdigest()} {server.address}\n"
    )
    monkeypatch.setattr(download, "REGISTRY", tmp_path / "registry.txt")
    monkeypatch.setenv("FSL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("FSL_DATA", raising=False)
    yield server
    server.shutdown()
    server.server_close()


def test_a_good_file_is_downloaded_once(server):
    assert download.fetch("set/file.txt") == download.fetch("set/file.txt")
    assert download.fetch("set/file.txt")[0].read_bytes() == CONTENT
    assert server.requests == 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("cut off", "IncompleteRead"), ("wrong hash", "does not match"), ("not found", "404"), ("no server", "refused")],
)
def test_a_failure_leaves_no_file_and_says_what_to_do(server, tmp_path, fault, cause):
    server.body = {"cut off": CONTENT[:100], "wrong hash": CONTENT.upper()}.get(fault, CONTENT)
    server.status = 404 if fault == "not found" else 200
    if fault == "no server":
        server.shutdown()
        server.server_close()
    with pytest.raises(DataError) as error:
        download.fetch("set/file.txt")
    for part in (cause, "FSL_DATA", server.address, str(tmp_path / "cache/data/set/file.txt")):
        assert part in str(error.value)
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_busy_host_is_given_the_time_that_it_asks_for(server):
    server.busy_until = time.monotonic() + 1.9
    assert download.fetch("set/file.txt")[0].read_bytes() == CONTENT and server.requests <= 2


@pytest.mark.parametrize(
    ("name", "content", "load"),
    [
        ("clinc150/data_full.json", b'{"train": [["a', lambda path: texts.load_clinc150.__wrapped__("test")),
        ("fewjoint/FewJoint.zip", b"PK\3\4", lambda path: texts.load_fewjoint.__wrapped__("test")),
        ("omniglot/all_runs.zip", b"PK\3\4", lambda path: omniglot.load_lake_runs.__wrapped__()),
        ("arsc/books.t2.test", b"good\t1\nba", arsc._read),
    ],
)
def test_a_file_that_was_saved_in_part_is_named(tmp_path, monkeypatch, name, content, load):
    monkeypatch.setenv("FSL_DATA", str(tmp_path))
    (tmp_path / name).parent.mkdir()
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DataError, match=f"{name} is damaged or cut short"):
        load(tmp_path / name)


def test_work_can_be_left_out_rather_than_download(server):
    found = []
    for _ in range(2):
        with download.if_data_is_at_hand():
            found += download.fetch("set/file.txt")
        assert server.requests == len(found)
        download.fetch("set/file.txt")
    assert len(found) == 1


def test_a_damaged_cache_is_downloaded_again(server):
    download.fetch("set/file.txt")[0].write_bytes(b"damaged")
    assert download.fetch("set/file.txt")[0].read_bytes() == CONTENT


def test_fsl_data_is_used_as_it_is(server, tmp_path, monkeypatch):
    monkeypatch.setenv("FSL_DATA", str(tmp_path / "mine"))
    with pytest.raises(DataError, match=r"mine/set/file\.txt"):
        download.fetch("set/file.txt")
    (tmp_path / "mine/set").mkdir(parents=True)
    (tmp_path / "mine/set/file.txt").write_text("repacked")
    assert download.fetch("set/file.txt")[0].read_text() == "repacked"
    assert server.requests == 0


@pytest.mark.benchmark_data
def test_the_registry_holds_the_real_files_hashes():
    entries = [line.split() for line in download.REGISTRY.read_text().splitlines()]
    hashes = {
        name: known
        for name, known, _ in entries
        if known.startswith("sha256:") and name.endswith((".train", ".json", ".txt"))
    }
    assert len(hashes) > 60
    for path, known in zip(download.fetch(*hashes), hashes.values(), strict=True):
        assert f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}" == known
