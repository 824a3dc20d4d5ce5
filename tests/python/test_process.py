"""The package as a guest in a process: Ctrl-C, threads, forks and imports."""

import io
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import mvtta


class Terminal(io.StringIO):
    """Presses Ctrl-C, from a thread of its own, once it is shown a bar."""

    def isatty(self):
        return True

    def write(self, text):
        is_first = not self.getvalue()
        super().write(text)
        if is_first:
            threading.Thread(target=os.kill, args=(os.getpid(), signal.SIGINT)).start()


@pytest.mark.parametrize("threads", [1, 2])
def test_a_long_call_shows_progress_and_stops_on_ctrl_c(rows, tmp_path, monkeypatch, threads):
    earlier = mvtta.run(*rows, epochs=2, out=tmp_path)
    files = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with pytest.raises(KeyboardInterrupt):
        mvtta.run(*rows, epochs=100_000, out=tmp_path, threads=threads)
    assert "Training the head [" in terminal.getvalue()
    assert {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()} == files
    assert mvtta.run(*rows, epochs=2) == earlier


def test_threads_do_not_mix_their_options(rows):
    def score(seed):
        return mvtta.score(*rows, seed=seed, threads=1 + seed % 2)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(score, range(4))) == [score(seed) for seed in range(4)]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_has_threads_of_its_own(rows):
    expected = mvtta.score(*rows, threads=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(mvtta.score, rows, {"threads": 3}).get(timeout=120) == expected


def test_importing_it_needs_numpy_alone():
    script = "import sys, mvtta.torch_dump; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "mvtta" in loaded and not {"torch", "PIL", "pandas", "sklearn"} & {*loaded}


def test_the_demo_set_replaces_nothing(tmp_path):
    (tmp_path / "manifest.csv").write_text("mine")
    with pytest.raises(mvtta.Error, match="holds something else"):
        mvtta.demo_data(tmp_path)
