"""Each family at sizes that have no name, layer by layer against the library that saved it."""

import json

import numpy as np
import real_models
import seeded
import timm
import torch
import torch.nn.functional as F
import torch_dump
import transformers as hf
from checks import Check
from timm.models._hub import save_for_hf
from torch import nn
from torchvision import models

NARROW = dict(layers=(2, 1, 3, 1), channels=(8, 16, 24, 40))
SMALL_VIT = dict(embed_dim=48, depth=3)
DINOV2 = dict(hidden_size=32, num_hidden_layers=3, num_attention_heads=4, image_size=518)


def randomised(model):
    for name, tensor in model.state_dict().items():
        tensor.copy_(seeded.seeded_tensor(name, tensor.shape, 1, 0))
    return model.eval()


def narrow_vgg(plan, batch_norm):
    layers = [size if size == "M" else size // 16 for size in models.vgg.cfgs[plan]]
    return models.vgg.make_layers(layers, batch_norm), layers


class Families(Check):
    def saved(self, state):
        torch.save(state, self.folder / "bare.pth")
        return self.folder / "bare.pth"

    def from_timm(self, name, **arguments):
        model = randomised(timm.create_model(name, **arguments))
        save_for_hf(model, self.folder / "timm", model_args=arguments, safe_serialization=True)
        return model, self.folder / "timm"

    def from_transformers(self, model):
        randomised(model).save_pretrained(self.folder / "transformers")
        return model, self.folder / "transformers"

    def assert_agrees(self, model, source, classifier=True):
        image = real_models.write_image(self.folder / "image.png")
        ours, theirs = self.folder / "ours", self.folder / "theirs"
        for stale in theirs.glob("*"):
            stale.unlink()
        options = ["--layers", "--threads", 1, *["--gradient"] * classifier]
        self.mvtta("inspect", image, "--weights", source, "--out", ours, *options)
        torch_dump.dump(model, torch.from_numpy(np.load(ours / "input.npy")), theirs, classifier)
        self.assertGreater(len(self.mvtta("compare", ours, theirs)["layers"]), 20)
        # Without --layers, the passes fold and fuse.
        self.mvtta("inspect", image, "--weights", source, "--out", ours, "--threads", 1)
        for name in ["features", *["logits"] * classifier]:
            self.assert_close(np.load(ours / f"{name}.npy"), np.load(theirs / f"{name}.npy"), 5e-5)

    def refused(self, cause, source):
        self.assert_refused(cause, "convert", source, "--out", self.folder / "out")

    def test_resnets(self):
        self.assert_agrees(*self.from_timm("resnet18", **NARROW))
        self.assert_agrees(*self.from_timm("wide_resnet50_2", num_classes=0, **NARROW), False)
        sizes = dict(embedding_size=8, hidden_sizes=[8, 20, 36], depths=[2, 3, 1])
        basic = hf.ResNetConfig(layer_type="basic", **sizes)
        self.assert_agrees(*self.from_transformers(hf.ResNetForImageClassification(basic)))
        self.assert_agrees(*self.from_transformers(hf.ResNetModel(hf.ResNetConfig(**sizes))), False)

    def test_vggs(self):
        for plan, batch_norm in [("A", False), ("B", True), ("E", True)]:
            features, layers = narrow_vgg(plan, batch_norm)
            with torch.device("meta"):
                model = models.VGG(features, init_weights=False)
            first = [nn.Linear(32 * 49, 40), nn.ReLU(True), nn.Dropout()]
            second = [nn.Linear(40, 30), nn.ReLU(True), nn.Dropout()]
            model.classifier = nn.Sequential(*first, *second, nn.Linear(30, 5))
            self.assert_agrees(randomised(model), self.saved(model.state_dict()))
        model.classifier[6] = nn.Identity()
        self.refused("has two layers", self.saved(model.state_dict()))
        model.classifier[3] = nn.Linear(40, 40).to(model.classifier[0].weight)
        self.assert_agrees(model, self.saved(model.state_dict()), False)
        model.classifier = nn.Identity()
        self.assert_agrees(model, self.saved(model.state_dict()), False)
        model.classifier = nn.Linear(32 * 49, 5)
        self.refused("classifier.0.weight is missing", self.saved(model.state_dict()))
        model = timm.models.VGG(layers, num_classes=5, mlp_ratio=2, norm_layer=nn.BatchNorm2d)
        self.assert_agrees(randomised(model), self.saved(model.state_dict()))

    def test_vits(self):
        self.assert_agrees(*self.from_timm("vit_tiny_patch16_224", patch_size=32, **SMALL_VIT))
        wide = dict(embed_dim=84, depth=3, dynamic_img_size=True)  # for 14 heads, and not 12
        self.assert_agrees(*self.from_timm("vit_base_patch32_plus_256", **wide))
        self.assert_agrees(*self.from_timm("vit_small_patch16_36x1_224", **SMALL_VIT))
        odd = dict(patch_size=20, num_heads=4, qkv_bias=False, mlp_ratio=1.5)
        self.assert_agrees(*self.from_timm("deit_small_patch16_224", **odd, **SMALL_VIT))
        sizes = dict(hidden_size=40, num_hidden_layers=3, intermediate_size=56, patch_size=28)
        model = hf.ViTModel(hf.ViTConfig(num_attention_heads=5, **sizes))
        self.assert_agrees(*self.from_transformers(model), False)

    def test_dinov2_of_transformers(self):
        config = hf.Dinov2Config(**DINOV2)
        self.assert_agrees(*self.from_transformers(hf.Dinov2Model(config)), False)
        model, folder = self.from_transformers(hf.Dinov2ForImageClassification(config))
        self.assert_agrees(model, folder)
        # A state_dict has version 5's names, where save_pretrained writes those of version 4.
        torch.save(model.state_dict(), folder / "pytorch_model.bin")
        converted = self.folder / "converted.safetensors"
        self.mvtta("convert", folder / "pytorch_model.bin", "--out", converted)
        self.assert_agrees(model, converted)

    def test_dinov2_of_timm_and_of_its_authors(self):
        name = "vit_small_patch14_dinov2"
        model, folder = self.from_timm(name, dynamic_img_size=True, **SMALL_VIT)
        self.assert_agrees(model, folder, False)

        state = model.state_dict()
        torch.save(state | {"mask_token": torch.zeros(1, 48)}, folder / "pytorch_model.bin")
        grid = state["pos_embed"][:, 1:].reshape(1, 37, 37, 48).permute(0, 3, 1, 2)
        grid = F.interpolate(grid, scale_factor=16.1 / 37, mode="bicubic")
        state["pos_embed"] = torch.cat([state["pos_embed"][:, :1], grid.flatten(2).mT], 1)
        model = timm.create_model(name, img_size=224, **SMALL_VIT).eval()
        model.load_state_dict(state)
        self.assert_agrees(model, folder / "pytorch_model.bin", False)

    def test_a_vit_of_torchvision_for_larger_images(self):
        state = randomised(models.VisionTransformer(384, 32, 2, 4, 32, 64)).state_dict()
        source, converted = self.saved(state), self.folder / "converted.safetensors"
        self.refused("how many heads", source)
        self.mvtta("convert", source, "--heads", 4, "--out", converted)
        model = models.VisionTransformer(224, 32, 2, 4, 32, 64).eval()
        model.load_state_dict(models.vision_transformer.interpolate_embeddings(224, 32, state))
        self.assert_agrees(model, converted)

    def test_relatives_are_refused_by_their_tensors_alone(self):
        vit = dict(num_heads=4, img_size=224, **SMALL_VIT)
        for name, arguments, cause in [
            ("resnet18d", NARROW, "ResNet-D"),
            ("resnet18", NARROW | {"avg_down": True}, "ResNet-D"),
            ("resnext50_32x4d", NARROW | {"cardinality": 2, "base_width": 32}, "grouped"),
            ("seresnet18", NARROW, "squeeze-and-excitation"),
            ("vit_small_patch14_reg4_dinov2", vit, "register tokens"),
            ("vit_giant_patch14_dinov2", vit, "SwiGLU"),
            ("vit_base_patch16_clip_224", vit, "CLIP"),
            ("vit_tiny_patch16_224", vit | {"global_pool": "avg"}, "average pooling"),
            ("vit_tiny_patch16_224", vit | {"qk_norm": True}, "normalised queries"),
            ("deit_tiny_distilled_patch16_224", vit, "distillation"),
            ("deit3_small_patch16_224", vit, "196 position embeddings"),
        ]:
            with self.subTest(name):
                self.refused(cause, self.saved(timm.create_model(name, **arguments).state_dict()))
        for model, cause in [
            (hf.Dinov2Model(hf.Dinov2Config(use_swiglu_ffn=True, **DINOV2)), "SwiGLU"),
            (hf.Dinov2WithRegistersModel(hf.Dinov2WithRegistersConfig(**DINOV2)), "register"),
        ]:
            self.refused(cause, self.saved(model.state_dict()))
            self.refused(cause, self.from_transformers(model)[1])

    def test_relatives_with_the_same_tensors_are_refused_by_their_configuration(self):
        self.refused("resnetblur18", self.from_timm("resnetblur18", **NARROW)[1])
        pooled = dict(global_pool="avg", fc_norm=False, **SMALL_VIT)
        self.refused("global_pool", self.from_timm("vit_tiny_patch16_224", **pooled)[1])
        folder = self.from_transformers(hf.Dinov2Model(hf.Dinov2Config(**DINOV2)))[1]
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps(config | {"hidden_act": "quick_gelu"}))
        self.refused("hidden_act", folder)
