"""A tiny network, small data sets, and the program whose results the package must give."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

PROGRAM = os.environ.get("MVTTA_PROGRAM", Path(sys.executable).with_name("mvtta"))
VIEWS = ["front", "side", "top"]


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Checkpoints are shared with the user's cache, so none is fetched twice. Features are not."""
    shared = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "mvtta/weights")
    shared.mkdir(parents=True, exist_ok=True)
    root = tmp_path_factory.mktemp("cache")
    (root / "mvtta").mkdir()
    (root / "mvtta/weights").symlink_to(shared)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(root))
        yield


@pytest.fixture(scope="session")
def weights():
    return Path(__file__).resolve().parents[1] / "weights_tools/files/version-1.safetensors"


@pytest.fixture(scope="session")
def program():
    def run(*words):
        done = subprocess.run([PROGRAM, *map(str, words), "--json"], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture(scope="session")
def pictures():
    """Noise [45, 3, 40, 50, 3], tinted by the class more in each later view, and the labels."""
    labels = np.arange(45) % 3
    tint = np.eye(3)[labels][:, None] * np.array([6, 30, 60])[:, None]
    noise = np.random.default_rng(0).integers(0, 150, (45, 3, 40, 50, 3))
    return (noise + tint[:, :, None, None]).astype(np.uint8), labels


@pytest.fixture(scope="session")
def photos(pictures, tmp_path_factory):
    """The same as files, with a manifest."""
    folder = tmp_path_factory.mktemp("photos")
    rows = ["sample,label,view,path"]
    for sample, (images, label) in enumerate(zip(*pictures, strict=True)):
        for view, image in zip(VIEWS, images, strict=True):
            Image.fromarray(image).save(folder / f"{sample}-{view}.png")
            rows.append(f"{sample},{label},{view},{sample}-{view}.png")
    (folder / "manifest.csv").write_text("\n".join(rows) + "\n")
    return folder


@pytest.fixture
def rows():
    """Features or logits [150, 3, 4], and labels. View 2 tells most, and some views are missing."""
    random = np.random.default_rng(1)
    labels = np.arange(150) % 4
    values = np.eye(4)[labels][:, None] * np.array([1.5, 0.5, 6])[:, None]
    values = (values + random.normal(size=values.shape)).astype(np.float32)
    values[::7, 1] = values[3::10, 2] = np.nan
    return values, labels
