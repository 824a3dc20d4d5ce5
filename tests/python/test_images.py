"""An image gives the same features and the same answer, in whatever form it comes."""

import dataclasses

import numpy as np
import pytest
import torch
import torchvision
from conftest import VIEWS
from PIL import Image

import mvtta


@pytest.fixture(scope="module")
def model(photos, weights, tmp_path_factory):
    out = tmp_path_factory.mktemp("results")
    mvtta.run(photos, weights=weights, recipe="adaptive", tau=0, out=out)
    return out


def forms_of(pixels):
    chw = torch.tensor(pixels).permute(2, 0, 1)
    return [
        pixels,
        Image.fromarray(pixels),
        np.asfortranarray(pixels),
        pixels[::-1, :, ::-1].copy()[::-1, :, ::-1],
        np.repeat(pixels, 2, axis=1)[:, ::2],
        np.dstack([pixels, pixels[:, :, 0]]),
        pixels.astype(">i4"),
        pixels.astype(np.float16),
        pixels / 255,
        chw,
        (chw / 255).requires_grad_(),
        chw.to(torch.bfloat16),
    ]


def test_embed_gives_the_programs_features(program, photos, pictures, weights, tmp_path):
    program("embed", photos, "--weights", weights, "--no-cache", "--out", tmp_path / "all.npy")
    expected = np.load(tmp_path / "all.npy")
    found = mvtta.embed(photos, weights=weights)
    assert found.dtype == np.float32 and np.array_equal(found, expected)
    images = pictures[0].reshape(-1, 40, 50, 3)
    assert np.array_equal(mvtta.embed(images, weights=weights), expected)
    mixed = [photos / "0-side.png", *forms_of(images[0]), str(photos / "0-top.png")]
    rows = [1] + [0] * (len(mixed) - 2) + [2]
    assert np.array_equal(mvtta.embed(iter(mixed), weights=weights), expected[rows])
    assert np.array_equal(mvtta.embed(images[3], weights=weights), expected[3:4])


@pytest.mark.parametrize("ignore_exif", [False, True])
def test_a_pil_image_equals_its_file(pictures, weights, tmp_path, ignore_exif):
    image = Image.fromarray(pictures[0][0, 0])
    exif = Image.Exif()
    exif[0x0112] = 6
    image.save(tmp_path / "turned.jpg", exif=exif)
    image.convert("CMYK").save(tmp_path / "cmyk.jpg")
    for mode in ("1", "L", "LA", "P", "RGBA"):
        image.convert(mode).save(tmp_path / f"{mode}.png")
    for gain in (5, 20):  # 16-bit images share one white level
        Image.fromarray(np.asarray(image)[:, :, 0] * np.uint16(gain)).save(tmp_path / f"{gain}.png")
    paths = sorted(tmp_path.iterdir())
    options = {"weights": weights, "ignore_exif": ignore_exif}
    opened = [Image.open(path) for path in paths]
    assert np.array_equal(mvtta.embed(opened, **options), mvtta.embed(paths, **options))
    from_files = mvtta.layers(paths, **options)["input"]
    assert np.array_equal(mvtta.layers(opened, **options)["input"], from_files)


def test_the_classifier_gives_the_programs_answers(program, model, photos, pictures):
    classifier = mvtta.Classifier(model)
    assert classifier.views == VIEWS
    words = ["predict", model, photos / "4-front.png", "--explain"]
    expected = program(*words)
    for image in [photos / "4-front.png", *forms_of(pictures[0][4, 0])]:
        answer = classifier.give("front", image)
        assert dataclasses.asdict(answer) == {"views_ignored": []} | expected
    words.append(f"{answer.next_view}=")
    view = classifier.skip(answer.next_view).next_view
    answer = classifier.give(view, pictures[0][4, VIEWS.index(view)])
    expected = program(*words, f"{view}={photos}/4-{view}.png")
    assert dataclasses.asdict(answer) == {"views_ignored": []} | expected


@pytest.mark.parametrize(
    "image, words",
    [
        (np.zeros((8, 8, 2), np.uint8), r"shape \[8, 8, 2\]"),
        (np.zeros((0, 8, 3), np.uint8), r"shape \[0, 8, 3\]"),
        (np.full((8, 8, 3), np.nan), "NaN"),
        (np.full((8, 8, 3), -0.5), "scale is unclear"),
        (np.full((8, 8, 3), 1.2), "scale is unclear"),
        (np.full((8, 8, 3), 300), "scale is unclear"),
        (np.zeros((8, 8, 3), complex), "must be a path"),
        (None, "must be a path"),
        ("", "empty path"),
        ("no-such.png", "no-such.png"),
        (__file__, "test_images.py"),
    ],
)
def test_a_bad_image_is_named_and_ends_its_sample(model, weights, pictures, image, words):
    with pytest.raises(mvtta.Error, match=words):
        mvtta.embed([image], weights=weights)
    classifier = mvtta.Classifier(model)
    classifier.give("front", pictures[0][0, 0])
    with pytest.raises(mvtta.Error, match=words):
        classifier.give("front", image)
    with pytest.raises(mvtta.Error, match="starts with its default view"):
        classifier.give("side", pictures[0][0, 1])


def test_a_model_of_features_takes_arrays(program, rows, tmp_path):
    mvtta.run(*rows, views=VIEWS, recipe="adaptive", out=tmp_path / "out")
    row = rows[0][1, 0]
    np.save(tmp_path / "row.npy", row)
    classifier = mvtta.Classifier(tmp_path / "out")
    expected = program("predict", tmp_path / "out", tmp_path / "row.npy")
    assert classifier.give("front", torch.tensor(row[None])).probability == expected["probability"]
    with pytest.raises(mvtta.Error, match="has 3 features"):
        classifier.give("front", row[:3])


def test_layers_agree_with_pytorch_until_a_fault_is_planted(pictures, tmp_path):
    torch.manual_seed(0)
    module = torchvision.models.resnet18().eval()
    torch.save(module.state_dict(), tmp_path / "model.pth")
    ours = mvtta.layers(pictures[0][0, 0], weights=tmp_path / "model.pth")
    assert list(ours)[:2] == ["input", "conv1"]
    agreement = mvtta.compare(ours, mvtta.torch_dump.run(module, ours["input"]))
    assert agreement["first_divergence"] is None and len(agreement["layers"]) > 50
    module.layer2[0].bn1.eps = 1e-3
    faulty = mvtta.torch_dump.run(module, ours["input"])
    assert mvtta.compare(ours, faulty)["first_divergence"] == "layer2.0.bn1"
