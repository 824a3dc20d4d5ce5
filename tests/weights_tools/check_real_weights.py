"""The real checkpoints, which these checks download if they must."""

import json

import numpy as np
import real_models
import torch
import torch.nn.functional as F
import torch_dump
from checks import PROGRAM, ROOT, Check, run
from PIL import Image
from safetensors.numpy import load_file
from torch import nn

OUTSIDE = ROOT.parent / "shared/golden"
BLOCK = "encoder.layers.encoder_layer_"


class RealWeights(Check):
    def inspect(self, *arguments):
        return self.mvtta("inspect", *arguments, "--out", self.folder / "ours")["images"]

    def ours(self, name):
        return np.load(self.folder / f"ours/{name}.npy")

    def test_logits_of_a_generated_image(self):
        image = real_models.write_image(self.folder / "image.png")
        golden = load_file(ROOT / "tests/golden/real_logits.safetensors")
        for name in real_models.PINNED:
            with self.subTest(name):
                self.inspect(image, "--weights", name)
                last = "features" if "dinov2" in name else "logits"  # DINOv2 has no classifier
                self.assert_close(self.ours(last), golden[name], 5e-5)

    def test_golden_values_from_outside_the_project(self):
        if not OUTSIDE.exists():
            self.skipTest(f"{OUTSIDE} is absent")
        images = sorted((OUTSIDE / "images").glob("*.png"))
        for backbone in ["resnet50", "vgg16", "vit_b16"]:
            with self.subTest(backbone):
                folder = OUTSIDE / backbone
                found = self.inspect(*images, "--backbone", backbone, "--gradient")
                for name in ["features", "logits"]:
                    self.assert_close(self.ours(name), np.load(folder / f"{name}.npy"), 5e-5)
                green = np.load(folder / "gradient_green.npy")
                self.assert_close(self.ours("gradient")[:1, 1], green[None], 5e-2)
                expected = json.loads((folder / "metrics.json").read_text())["images"]
                for image, pixels in zip(images, self.ours("input").astype(float), strict=True):
                    moments = {"input_mean": pixels.mean(), "input_rms": (pixels**2).mean() ** 0.5}
                    self.check_metrics(found[str(image)] | moments, expected[image.name])

    def check_metrics(self, found, expected):
        self.assertEqual(found["top1"], expected["top1"])
        for name in ["input_mean", "input_rms", "entropy", "nll", "brier", "gradnorm"]:
            self.assertAlmostEqual(found[name] / expected[name], 1, delta=1e-3, msg=name)
        effect = abs(expected["odin"] - expected["odin_unperturbed"])
        self.assertAlmostEqual(found["odin"], expected["odin"], delta=0.02 * effect)

    def first_divergence(self, model, images):
        torch_dump.dump(model, images, self.folder / "theirs")
        finished = run("compare", self.folder / "ours", self.folder / "theirs", "--json")
        first = json.loads(finished.stdout)["first_divergence"]
        self.assertEqual(finished.returncode, 0 if first is None else 1)
        return first

    def start_cross_check(self, backbone):
        """With an image that the normal errors were not measured on."""
        image = real_models.write_image(self.folder / "image.png", seed=100)
        self.inspect(image, "--backbone", backbone, "--layers")
        model = real_models.converted_model(PROGRAM, backbone)
        images = real_models.normalised(backbone, [image])
        self.assertIsNone(self.first_divergence(model, images))
        return model, images

    def test_planted_faults_in_resnet(self):
        model, images = self.start_cross_check("resnet50")
        self.assertEqual(self.first_divergence(model, images.flip(1)), "input")

        pixels = torch.from_numpy(np.array(Image.open(self.folder / "image.png")))
        aliased = F.interpolate(pixels.permute(2, 0, 1)[None], (224, 298), mode="bilinear")
        Image.fromarray(aliased[0].permute(1, 2, 0).numpy()).save(self.folder / "aliased.png")
        aliased = torch_dump.preprocess([self.folder / "aliased.png"])
        self.assertEqual(self.first_divergence(model, aliased), "input")

        model.layer1[0].bn1.eps = 1e-3
        self.assertEqual(self.first_divergence(model, images), "layer1.0.bn1")

    def test_planted_faults_in_dinov2(self):
        model, images = self.start_cross_check("dinov2_s")
        model.blocks[3].ls2.gamma.data *= 1.001
        self.assertEqual(self.first_divergence(model, images), f"{BLOCK}3.ls_2")

    def test_planted_faults_in_vgg(self):
        model, images = self.start_cross_check("vgg16")
        model.features[12].padding_mode = "reflect"
        self.assertEqual(self.first_divergence(model, images), "features.12")

    def test_planted_faults_in_vit(self):
        model, images = self.start_cross_check("vit_b16")
        for block in model.encoder.layers:
            block.mlp[1].approximate = "tanh"
        self.assertEqual(self.first_divergence(model, images), f"{BLOCK}0.mlp.1")
        for block in model.encoder.layers:
            block.mlp[1].approximate = "none"
        for epsilon in [1e-5, 1e-6]:  # PyTorch's and torchvision's; this checkpoint's is 1e-12
            for module in model.modules():
                if isinstance(module, nn.LayerNorm):
                    module.eps = epsilon
            self.assertEqual(self.first_divergence(model, images), f"{BLOCK}0.ln_1")
