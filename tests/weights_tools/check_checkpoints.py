"""Tiny networks, saved by torchvision, timm and transformers as people save them."""

import json
import re
import resource
import struct
import tempfile

import make_files
import make_golden
import numpy as np
import real_models
import seeded
import timm
import torch
import torch_dump
import transformers
from checks import ROOT, Check
from safetensors.torch import load_file, save_file
from torch import nn

LEGACY = {"_use_new_zipfile_serialization": False}


def randomised(model):
    for name, tensor in model.state_dict().items():
        tensor.copy_(seeded.seeded_tensor(name, tensor.shape, 1, 0))
    return model.eval()


def timm_vit():
    sizes = dict(img_size=64, embed_dim=24, depth=2, num_heads=3, num_classes=7)
    return randomised(timm.models.VisionTransformer(**sizes))


def timm_resnet():
    sizes = dict(channels=(4, 8, 16, 32), num_classes=10)
    model = timm.models.ResNet(timm.models.resnet.Bottleneck, (2, 1, 1, 1), **sizes)
    narrow = seeded.tiny_model("resnet50").float()  # timm's stem always has 64 channels
    model.conv1, model.bn1, model.layer1 = narrow.conv1, narrow.bn1, narrow.layer1
    return randomised(model)


def transformers_vit(**changes):
    sizes = dict(image_size=64, hidden_size=24, num_hidden_layers=2, intermediate_size=96)
    config = transformers.ViTConfig(num_attention_heads=3, **sizes, **changes)
    return randomised(transformers.ViTForImageClassification(config))


def transformers_resnet(**changes):
    sizes = dict(embedding_size=4, hidden_sizes=[16, 32, 64, 128], depths=[2, 1, 1, 1])
    config = transformers.ResNetConfig(**sizes, **changes)
    return randomised(transformers.ResNetForImageClassification(config))


class Checkpoints(Check):
    def convert(self, source, *options):
        return self.mvtta("convert", source, "--out", self.folder / "out.safetensors", *options)

    def saved(self, value, **options):
        torch.save(value, self.folder / "saved.pth", **options)
        return self.folder / "saved.pth"

    def assert_converts_to(self, source, state):
        self.convert(source)
        converted = load_file(self.folder / "out.safetensors")
        self.assertEqual(set(converted), {n for n in state if "num_batches_tracked" not in n})
        for name, tensor in converted.items():
            self.assertTrue(torch.equal(tensor, state[name].float()), name)

    def assert_agrees(self, model, source, least_layers, **normalisation):
        image = real_models.write_image(self.folder / "image.png")
        ours, theirs = self.folder / "ours", tempfile.mkdtemp(dir=self.folder)
        self.mvtta("inspect", image, "--weights", source, "--layers", "--gradient", "--out", ours)
        images = torch_dump.preprocess([image], size=64, **normalisation)
        torch_dump.dump(model, images, theirs, gradient=True)
        self.assertGreaterEqual(len(self.mvtta("compare", ours, theirs)["layers"]), least_layers)

    def test_torchvision_layer_by_layer(self):
        least = {"resnet50": 55, "vgg16": 41, "vit_b16": 26, "resnet18": 40, "vgg11_bn": 39}
        for backbone, layers in least.items():
            model = seeded.tiny_model(backbone).float()
            self.assert_agrees(model, self.saved(model.state_dict()), layers)

    def test_timm_and_transformers_layer_by_layer(self):
        half = {"mean": [0.5] * 3, "std": [0.5] * 3}
        for model, layers, normalisation in [
            (timm_resnet(), 50, {}),
            (timm_vit(), 23, half),
            (transformers_resnet(), 50, {}),
            (transformers_vit(), 23, half),
        ]:
            with self.subTest(type(model).__name__):
                self.assert_agrees(model, self.saved(model.state_dict()), layers, **normalisation)

    def test_a_folder_brings_its_settings(self):
        model, folder = transformers_vit(layer_norm_eps=0.01), self.folder / "pretrained"
        model.save_pretrained(folder)
        settings = {"image_mean": [0.1, 0.2, 0.3], "image_std": [1, 2, 3]}
        (folder / "preprocessor_config.json").write_text(json.dumps(settings))
        self.assert_agrees(
            model, folder, 23, mean=settings["image_mean"], std=settings["image_std"]
        )
        self.assertEqual(self.convert(folder, "--std", "0.25")["std"], [0.25] * 3)
        torch.save(model.state_dict(), folder / "pytorch_model.bin")
        self.assertEqual(self.convert(folder / "pytorch_model.bin"), self.convert(folder))

    def test_other_networks_with_the_same_tensors_are_refused(self):
        for model, cause in [
            (transformers_resnet(downsample_in_bottleneck=True), "downsample_in_bottleneck"),
            (transformers_vit(hidden_act="gelu_new"), "hidden_act"),
        ]:
            model.save_pretrained(self.folder)
            self.assert_refused(cause, "convert", self.folder, "--out", self.folder / "out")

    def test_features_without_a_plain_classifier(self):
        image = real_models.write_image(self.folder / "image.png")

        def features(state):
            self.mvtta("inspect", image, "--weights", self.saved(state), "--out", self.folder / "d")
            return np.load(self.folder / "d/features.npy")

        for model, head in [
            (seeded.tiny_model("resnet50"), "fc"),
            (seeded.tiny_model("vgg16"), "classifier.6"),
            (seeded.tiny_model("vit_b16"), "heads"),
            (timm_vit(), "head"),
            (transformers_resnet(), "classifier"),
            (transformers_vit(), "classifier"),
        ]:
            expected = features(model.state_dict())
            width = expected.shape[1]
            for replacement, classes in [
                (nn.Identity(), 0),
                (nn.Sequential(nn.Dropout(), nn.Linear(width, 3)), 3),
                (nn.Sequential(nn.Linear(width, 5), nn.ReLU(), nn.Linear(5, 3)), 0),
            ]:
                model.set_submodule(head, replacement)
                np.testing.assert_array_equal(features(model.state_dict()), expected)
                self.assertEqual(self.convert(self.folder / "saved.pth")["classes"], classes)
            if hasattr(model, "base_model"):
                np.testing.assert_array_equal(features(model.base_model.state_dict()), expected)
            if head == "fc":
                body = nn.Sequential(*list(model.children())[:-1])
                np.testing.assert_array_equal(features(body.state_dict()), expected)

    def test_one_logit_layer_by_layer(self):
        model = seeded.tiny_model("resnet50").float()
        model.fc = randomised(nn.Linear(128, 1))
        self.assert_agrees(model, self.saved(model.state_dict()), 55)

    def test_wrappers_and_training_checkpoints(self):
        model = seeded.tiny_model("vgg16").float()
        state = model.state_dict()
        optimizer = torch.optim.Adam(model.parameters(), lr=0)
        model(torch.ones(1, 3, 64, 64)).sum().backward()
        optimizer.step()
        training = make_files.training_checkpoint(nn.DataParallel(model).state_dict())
        for value in [
            training | {"optimizer": optimizer.state_dict()},
            {"state_dict": nn.ModuleDict({"net": torch.compile(model)}).state_dict()},
            {"model": state, "model_ema": {name: x * 2 for name, x in state.items()}},
            {name.replace("features.", "features.module."): x for name, x in state.items()},
            dict(model.named_parameters()),
            [state, 7],
            {"state_dict": state, "hyper_parameters": make_files.settings_objects()},
        ]:
            self.assert_converts_to(self.saved(value), state)
            self.assert_converts_to(self.saved(value, **LEGACY), state)
        self.assert_converts_to(self.saved(make_files.as_in_2017(state), **LEGACY), state)

    def test_types_and_layouts(self):
        for dtype in [torch.float16, torch.bfloat16, torch.float64]:
            model = seeded.tiny_model("resnet50").to(dtype)
            save_file(model.state_dict(), self.folder / "typed.safetensors")
            self.assert_converts_to(self.folder / "typed.safetensors", model.state_dict())
            state = model.to(memory_format=torch.channels_last).state_dict()
            self.assert_converts_to(self.saved(state), state)
            self.assert_converts_to(self.saved(state, **LEGACY), state)

    def test_the_published_vit_spelling(self):
        state = seeded.tiny_model("vit_b16").state_dict()
        old = {
            re.sub(r"mlp\.([03])", lambda m: f"mlp.linear_{1 + int(m[1]) // 3}", n): x
            for n, x in state.items()
        }
        self.assert_converts_to(self.saved(old), state)

    def test_a_whole_model_is_refused_by_name(self):
        source = self.saved(seeded.tiny_model("vgg16"))
        self.assert_refused(
            "torchvision.models.vgg.VGG", "convert", source, "--out", self.folder / "out"
        )

    def test_limits_hold_under_a_memory_cap(self):
        def cap():
            resource.setrlimit(resource.RLIMIT_AS, (600 << 20, 600 << 20))

        def refused(cause, content):
            (self.folder / "big").write_bytes(content)
            arguments = ["convert", self.folder / "big", "--out", self.folder / "out"]
            self.assert_refused(cause, *arguments, preexec_fn=cap, timeout=30)

        def with_length(header):
            return struct.pack("<Q", len(header)) + header

        start = self.saved({}, **LEGACY).read_bytes()[:15]
        refused("past the limit", struct.pack("<Q", 1 << 40) + b"{}")
        refused("damaged", with_length(b'{"a":{"shape":[' + b"1," * 8_000_000))
        refused("past the limit", start + b"]" * 20_000_000)
        refused("past the limit", start + b"(" * 20_000_000)
        state = seeded.tiny_model("resnet50").state_dict()
        state["fc.weight"] = torch.zeros(1).expand(10**8, 128)
        refused("100000 classes", self.saved(state).read_bytes())

    def test_the_trained_head_loads_into_pytorch(self):
        weights = self.saved(seeded.tiny_model("resnet50").state_dict())
        for i in range(40):
            sample = self.folder / f"data/{i // 20}/{i // 2}"
            sample.mkdir(parents=True, exist_ok=True)
            real_models.write_image(sample / f"{i % 2}.png", seed=i)
        model, image = self.folder / "model", sample / "0.png"
        self.mvtta(
            "run", self.folder / "data", "--weights", weights, "--no-cache", "--out", self.folder
        )
        answer = self.mvtta("predict", model, image)
        self.mvtta("inspect", image, "--weights", weights, "--out", self.folder / "dump")
        features = torch.from_numpy(np.load(self.folder / "dump/features.npy"))
        probability, label = torch_dump.load_head(model)(features)[0].softmax(0).max(0)
        self.assertEqual(answer["label"], str(label.item()))
        self.assertAlmostEqual(answer["probability"], probability.item(), places=5)

    def test_the_golden_files_are_what_their_script_writes(self):
        make_golden.write(self.folder)
        for name in ["ops.safetensors", "networks.safetensors"]:
            fresh, shipped = (load_file(f / name) for f in (self.folder, ROOT / "tests/golden"))
            torch.testing.assert_close(fresh, shipped, rtol=1e-6, atol=1e-9)
