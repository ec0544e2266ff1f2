"""A download from a stand-in hub that drops it half way, and a cached file that is cut short."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from huggingface_hub.utils.tqdm import are_progress_bars_disabled

from fsl_core.data import hub, word_vectors
from fsl_core.errors import DataError

SCRIPT = """
import time
from fsl_core.data.hub import hub_file
time.sleep = lambda seconds: None  # between the hub's own tries
hub_file("owner/model", "model.safetensors")
"""


class Dropping(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200)
        for name, value in {"Content-Length": "1000", "ETag": '"e"', "X-Repo-Commit": 40 * "a"}.items():
            self.send_header(name, value)
        self.end_headers()

    do_GET = do_HEAD

    def log_message(self, *arguments):
        pass


def test_a_dropped_download_is_named(tmp_path):
    with HTTPServer(("127.0.0.1", 0), Dropping) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        variables = {**os.environ, "HF_ENDPOINT": address, "HF_HUB_CACHE": str(tmp_path), "no_proxy": "127.0.0.1"}
        done = subprocess.run([sys.executable, "-c", SCRIPT], env=variables, capture_output=True, text=True)
        server.shutdown()
    assert "DataError: Could not download owner/model" in done.stderr


def test_a_cached_file_that_is_cut_short_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").write_text('{"version')
    monkeypatch.setattr(word_vectors, "hub_file", lambda name, file: str(tmp_path / "file"))
    with pytest.raises(DataError, match="damaged or cut short"):
        word_vectors.load_word_vectors("owner/model")


@pytest.mark.parametrize("notebook", [False, True])
def test_only_a_notebook_hides_the_hubs_bars_and_only_meanwhile(monkeypatch, notebook):
    monkeypatch.setattr(hub, "in_a_notebook", lambda: notebook)
    before = are_progress_bars_disabled()
    with hub.downloading("owner/model"):
        assert are_progress_bars_disabled() == (notebook or before)
    assert are_progress_bars_disabled() == before
