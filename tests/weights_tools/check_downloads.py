"""The default ResNet-50, from a server on this machine that misbehaves on request."""

import contextlib
import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from checks import PROGRAM, Check
from huggingface_hub import hf_hub_download

NAME = "timm/resnet50.a1_in1k"
COMMIT = "767268603ca0cb0bfe326fa87277f19c419566ef"
CUT = 30_000_000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        """Answers with the error in `server.errors` for any part of the path, or else serves."""
        server = self.server
        server.revisions.append(self.path.split("/")[-2])
        server.tokens.append(self.headers.get("Authorization"))
        errors = [status for part, status in server.errors.items() if part in self.path]
        if errors:
            self.send_error(errors[0])
        elif self.path.endswith(".json"):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"{}")
        else:
            self.send_checkpoint()

    def send_checkpoint(self):
        server = self.server
        first = int(self.headers.get("Range", "bytes=0-")[6:-1])
        server.requests.append(first)
        fault, server.fault = server.fault, None
        first = 0 if fault == "no ranges" else first
        size = len(server.content)
        self.send_response(206 if first else 200)
        self.send_header("Content-Length", size - first)
        if first:
            self.send_header("Content-Range", f"bytes {first}-{size - 1}/{size}")
        self.end_headers()
        body = server.content[first : CUT if fault in ("breaks", "stalls") else size]
        with contextlib.suppress(ConnectionError):
            self.wfile.write(body[:-1] + b"?" if fault == "alters" else body)
        if fault == "stalls":
            server.stalled.set()
            server.released.wait()

    def log_message(self, *arguments):
        pass


class Downloads(Check):
    def setUp(self):
        super().setUp()
        self.cached = Path(hf_hub_download(NAME, "model.safetensors"))
        self.server = server = self.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        server.content, server.requests, server.fault = self.cached.read_bytes(), [], None
        server.errors, server.revisions, server.tokens = {}, [], []
        server.stalled, server.released = threading.Event(), threading.Event()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.shutdown)
        self.addCleanup(server.released.set)
        self.env = os.environ | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HUB_CACHE": str(self.folder / "hub"),
            "HF_HUB_OFFLINE": "",
            "TRANSFORMERS_OFFLINE": "",
            "XDG_CACHE_HOME": str(self.folder),
            "no_proxy": "127.0.0.1",
        }
        self.command = ["convert", NAME, "--out", str(self.folder / "out")]

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen([PROGRAM, *self.command], env=self.env, **quiet)

    def fail_with(self, fault, cause):
        self.server.fault = fault
        self.assert_refused(cause, *self.command, env=self.env)
        self.assertEqual(list(self.folder.rglob("*.safetensors")), [])

    def refuse(self, name, errors, cause):
        self.server.errors = errors
        self.assert_refused(cause, "convert", name, *self.command[2:], env=self.env)
        self.assertEqual(list(self.folder.rglob("*.safetensors")), [])

    def succeed(self):
        found = self.mvtta(*self.command, env=self.env)
        self.assertEqual(
            found, self.mvtta("convert", self.cached, "--out", self.folder / "direct", env=self.env)
        )
        self.assertEqual(list(self.folder.rglob("*partial*")), [])

    def test_a_broken_download_goes_on(self):
        self.fail_with("breaks", "the download failed")
        self.succeed()
        self.assertEqual(self.server.requests, [0, CUT])

    def test_a_server_that_cannot_resume(self):
        self.fail_with("breaks", "the download failed")
        self.server.fault = "no ranges"
        self.succeed()
        self.assertEqual(self.server.requests, [0, CUT, 0])

    def test_an_altered_file_is_refused(self):
        self.fail_with("alters", "pinned SHA-256")
        self.succeed()

    def test_a_killed_download_goes_on(self):
        self.server.fault = "stalls"
        process = self.start()
        self.assertTrue(self.server.stalled.wait(60))
        process.kill()
        process.wait()
        self.succeed()
        self.assertGreater(self.server.requests[1], 0)

    def test_two_at_once_download_once(self):
        self.assertEqual([process.wait() for process in [self.start(), self.start()]], [0, 0])
        self.succeed()
        self.assertEqual(self.server.requests, [0])

    def test_the_hugging_face_cache_is_reused(self):
        self.env["HF_HUB_CACHE"] = str(self.cached.parents[3])
        self.succeed()
        self.assertEqual(self.server.requests, [])

    def test_the_pinned_commit_is_asked_for(self):
        self.server.errors = {"/main/": 404}
        self.succeed()
        self.assertEqual(self.server.revisions, [COMMIT])

    def test_a_mirror_with_only_main_is_held_to_the_same_hash(self):
        self.server.errors = {COMMIT: 404}
        self.fail_with("alters", "pinned SHA-256")
        self.server.errors = {COMMIT: 403}
        self.fail_with("breaks", "the download failed")
        self.server.errors = {COMMIT: 500}
        self.succeed()
        self.assertEqual(self.server.revisions, [COMMIT, "main"] * 3)
        self.assertEqual(self.server.requests, [0, 0, CUT])

    def test_the_status_decides_whatever_curl_exits_with(self):
        curl = self.folder / "curl"
        self.env["PATH"] = f"{self.folder}:{self.env['PATH']}"
        causes = {401: "no such model", 404: "no such model", 403: "gated", 503: "try again"}
        for exit_code in (22, 56, 0):
            curl.write_text(f'#!/bin/sh\n{shutil.which("curl")} "$@" 2>&- || exit {exit_code}\n')
            curl.chmod(0o755)
            for name in (NAME, "timm/resnet5O"):
                for status, cause in causes.items():
                    with self.subTest(exit_code=exit_code, name=name, status=status):
                        self.refuse(name, {"/": status}, cause)

    def test_a_model_without_a_checkpoint_is_not_called_absent(self):
        self.refuse("lab/net", {"model.": 404}, "neither model.safetensors nor pytorch_model.bin")

    def test_a_configuration_is_not_lost_to_an_error(self):
        for status in (401, 403, 429, 500):
            self.refuse("lab/net", {"preprocessor_config.json": status}, f"HTTP {status}")

    def test_no_token_is_sent(self):
        self.env["HF_TOKEN"] = "made-up"
        self.refuse("lab/private", {"/": 401}, "hf download lab/private")
        self.assertEqual(self.server.tokens, [None])

    def test_offline_is_read_as_the_hubs_client_reads_it(self):
        for ours, older, cause in [
            *((value, "0", "HF_HUB_OFFLINE") for value in ("1", "on", "Yes", "TRUE")),
            *((value, "1", "no such model") for value in ("0", "off", "false", "2", "y")),
            ("", "true", "TRANSFORMERS_OFFLINE"),
        ]:
            with self.subTest(HF_HUB_OFFLINE=ours, TRANSFORMERS_OFFLINE=older):
                self.env |= {"HF_HUB_OFFLINE": ours, "TRANSFORMERS_OFFLINE": older}
                self.server.revisions = []
                self.refuse(NAME, {"/": 404}, cause)
                self.assertEqual(self.server.revisions == [], "OFFLINE" in cause)

    def test_offline_both_caches_serve(self):
        self.env |= {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(self.cached.parents[3])}
        self.mvtta(*self.command, env=self.env)
        self.env["HF_HUB_CACHE"] = str(self.folder / "empty")
        self.succeed()
        self.assertEqual(self.server.revisions, [])
