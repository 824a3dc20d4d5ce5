"""Each peer framework as a function from normalised images [n, 3, 224, 224] to features."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ncnn
import numpy as np
import onnxruntime
import openvino
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch_networks import CONVOLUTIONAL

Features = NDArray[np.float32]
Forward = Callable[[], Features]


def export(model: nn.Module, stem: Path, batch: int) -> None:
    """Writes STEM.onnx and, for one image of a convolutional network, ncnn's files. Only once."""
    example = torch.zeros(batch, 3, 224, 224)
    if not stem.with_suffix(".onnx").exists():
        torch.backends.mha.set_fastpath_enabled(False)  # ONNX has no op for the fused form
        torch.onnx.export(model, (example,), stem.with_suffix(".onnx"), dynamo=False)
        torch.backends.mha.set_fastpath_enabled(True)
    if (
        batch == 1
        and stem.name.startswith(CONVOLUTIONAL)
        and not stem.with_suffix(".ncnn.bin").exists()
    ):
        torch.jit.trace(model, example).save(stem.with_suffix(".pt"))  # type: ignore[no-untyped-call]
        pnnx = Path(sys.executable).with_name("pnnx")
        command = [str(pnnx), f"{stem.name}.pt", "inputshape=[1,3,224,224]", "fp16=0"]
        subprocess.run(command, cwd=stem.parent, check=True, capture_output=True)


def with_pytorch(model: nn.Module, images: Tensor) -> Forward:
    images = images.contiguous(memory_format=torch.channels_last)

    @torch.inference_mode()
    def forward() -> Features:
        features: Features = model(images).float().numpy()
        return features

    return forward


def with_onnxruntime(stem: Path, images: Tensor, threads: int) -> Forward:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(stem.with_suffix(".onnx"), options)
    inputs = {session.get_inputs()[0].name: images.contiguous().numpy()}
    return lambda: session.run(None, inputs)[0]


def with_openvino(stem: Path, images: Tensor, threads: int, precision: str) -> Forward:
    settings = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": precision,
        "PERFORMANCE_HINT": "LATENCY",
    }
    model = openvino.Core().compile_model(stem.with_suffix(".onnx"), "CPU", settings)
    request = model.create_infer_request()
    array = images.contiguous().numpy()
    return lambda: request.infer([array], share_inputs=True)[0]


def with_ncnn(stem: Path, images: Tensor, threads: int) -> Forward:
    """ncnn has no batches, so it takes the images one after another."""
    net = ncnn.Net()
    net.opt.num_threads = threads
    for half in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage"):
        setattr(net.opt, f"use_{half}", False)
    net.load_param(str(stem.with_suffix(".ncnn.param")))
    net.load_model(str(stem.with_suffix(".ncnn.bin")))
    arrays = images.contiguous().numpy()

    def one(array: Features) -> Any:
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(array))
            return np.array(extractor.extract("out0")[1])

    return lambda: np.stack([one(array) for array in arrays])


def has_bfloat16() -> bool:
    return "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def versions() -> str:
    modules = {"PyTorch": torch, "ONNX Runtime": onnxruntime, "OpenVINO": openvino, "ncnn": ncnn}
    return ", ".join(f"{name} {m.__version__.split('-')[0]}" for name, m in modules.items())
