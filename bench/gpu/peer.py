"""PyTorch on one backbone, at one batch size and in one arithmetic, in a process of its own.

Compiling takes far longer than timing. So several of these compile at once, and are timed in turn.
"""

import os
import statistics
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import torch
import torch._inductor.config
import torch_networks
from common import processes

# "TF32" is PyTorch's default: float32 tensors, with the inputs of convolutions cut to 10 bits.
ARITHMETICS = {"strict": ["float32", "TF32"], "fast": ["float16"]}
FORMATS = {"channels last": torch.channels_last, "channels first": torch.contiguous_format}
SECONDS = 0.5  # for each timing


def arithmetics(backbone: str, precision: str) -> list[str]:
    """The first is the same as ours. A ViT has next to no convolution for TF32 to speed up."""
    return ARITHMETICS[precision][: None if backbone in torch_networks.CONVOLUTIONAL else 1]


def median_seconds(action: Callable[[], object]) -> float:
    for _ in range(3):  # lets cuDNN try its algorithms, and records any CUDA graph
        action()
    times: list[float] = []
    while len(times) < 3 or sum(times) < SECONDS:
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


class Worker:
    """Times are milliseconds for one image that is on the card, until its result is back."""

    def __init__(self, name: str, weights: Path, device: str, arithmetic: str, batch: int) -> None:
        torch.set_num_threads(1 if device == "cuda" else len(os.sched_getaffinity(0)))
        torch._inductor.config.compile_threads = 1
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.allow_tf32 = arithmetic != "float32"
        # A rehearsal keeps to float32, since few processors have float16 products.
        half = arithmetic == "float16" and device == "cuda"
        self.place = torch.device(device), torch.float16 if half else torch.float32
        self.name = name
        self.model = torch_networks.load_backbone(name, weights).to(*self.place)
        self.images = (torch.rand(batch, 3, 224, 224, device=device) * 4 - 2).to(*self.place)

    def time(self, action: Callable[[], torch.Tensor]) -> float:
        milliseconds = 1e3 * median_seconds(lambda: action().cpu()) / len(self.images)
        torch.cuda.empty_cache()  # leaves the card to the others
        return milliseconds

    def time_in(self, memory_format: str) -> float:
        self.model.to(memory_format=FORMATS[memory_format])  # type: ignore[call-overload]
        self.images = self.images.contiguous(memory_format=FORMATS[memory_format])
        with torch.inference_mode():
            return self.time(lambda: self.model(self.images))

    def eager(self) -> tuple[float, str]:
        """In the quicker memory format, which is then kept."""
        times = {memory_format: self.time_in(memory_format) for memory_format in FORMATS}
        best = min(times, key=times.__getitem__)
        return min(times[best], self.time_in(best)), best

    def odin(self) -> float:
        head = torch_networks.make_head(torch_networks.FEATURES[self.name], 10).to(*self.place)
        head.eval().requires_grad_(False)
        deviation = torch_networks.statistics(self.name)[1].to(*self.place)
        return self.time(lambda: torch_networks.odin(self.model, head, self.images, deviation))

    def compile(self) -> None:
        """With CUDA graphs, and with the weights frozen into the compiled code."""
        torch._inductor.config.freezing = True
        on_gpu = self.images.is_cuda
        options: dict[str, Any] = {"mode": "reduce-overhead"} if on_gpu else {"backend": "eager"}
        self.fast_model = torch.compile(self.model, **options)
        with torch.no_grad():
            self.fast_model(self.images).cpu()

    def compiled(self) -> float:
        with torch.no_grad():
            return self.time(lambda: self.fast_model(self.images))


class Peer:
    """A Worker in another process. `start` names a method, and `finish` awaits its result."""

    def __init__(self, name: str, weights: Path, device: str, arithmetic: str, batch: int) -> None:
        def serve(pipe: Connection) -> None:
            worker = Worker(name, weights, device, arithmetic, batch)
            pipe.send("ready")
            while True:
                pipe.send(getattr(worker, pipe.recv())())

        self.pipe, theirs = processes.Pipe()
        self.process = processes.Process(target=serve, args=(theirs,), daemon=True)
        self.process.start()
        theirs.close()

    def start(self, method: str) -> None:
        self.pipe.send(method)

    def finish(self) -> Any:
        return self.pipe.recv()

    def ask(self, method: str) -> Any:
        self.start(method)
        return self.finish()

    def close(self) -> None:
        self.process.kill()
        self.process.join()
