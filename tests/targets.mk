# `make gpu-check` and `make gpu-bench` need a GPU and a Python with PyTorch; see docs/cuda.md.
# DEVICE=cpu rehearses them without a GPU. Other options go in GPU_FLAGS.
PYTHON ?= python3
DEVICE ?= cuda
BACKBONE ?= resnet50
RECORDS ?= out
gpu_script = PYTHONPATH=bench:weights_tools/python $(PYTHON) bench/gpu/$(1).py \
             --build $(BUILD) --device $(DEVICE) --records $(RECORDS)

.PHONY: gpu-python gpu-programs gpu-check gpu-bench
gpu-python:
	@$(PYTHON) -c 'import numpy, safetensors, timm, torch, torchvision' 2>/dev/null || { \
	  echo "$(PYTHON) lacks a package: pip install torch torchvision timm, or set PYTHON="; exit 1; }

gpu-programs: gpu-python configure
	@cmake --build $(BUILD) --parallel $(JOBS) --target gpu_programs

gpu-check: gpu-programs
	$(call gpu_script,check) $(GPU_FLAGS)

gpu-bench: gpu-programs
	$(call gpu_script,speed) --backbones $(BACKBONE) $(GPU_FLAGS)
