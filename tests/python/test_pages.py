"""The notebook and the manual's examples run. They download ResNet-50 and DINOv2-S."""

import re
import shutil
from pathlib import Path

import nbclient
import nbformat
import pytest
import torch
import torchvision

import mvtta

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pages")


def test_the_notebook_runs(folder):
    notebook = nbformat.read(ROOT / "examples/method.ipynb", as_version=4)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    nbclient.NotebookClient(notebook, timeout=600).execute(cwd=folder)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("<iframe" in output.get("data", {}).get("text/html", "") for output in outputs)


def test_the_manuals_examples_run(folder, monkeypatch):
    monkeypatch.chdir(folder)
    demo = mvtta.demo_data()
    for sample in (f"{label}/{n}" for label in ("box-dots", "can-dots") for n in range(1, 7)):
        shutil.copytree(demo / sample, Path("photos", sample))
    for image in demo.glob("can-dots/8/*.jpg"):
        shutil.copy(image, ".")
    torch.save(torchvision.models.resnet18().state_dict(), "model.pth")
    for page in ("README.md", "docs/python.md"):
        blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
        assert blocks
        exec("\n".join(blocks), {})
