"""Opens reports of every kind in Chromium, as a reader would, and holds them to results.json."""

import argparse
import csv
import json
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from browser import Browser, chromium
from PIL import Image

PHONE, DESKTOP, PAPER = (375, 812), (1280, 720), (718, 1040)  # the last is A4 within its margins

# Were one of these taken for markup, the page would have an element `x-x`.
CLASSES = ["<x-x>", '"><x-x a="', "</script><x-x>", "'><x-x>&amp;", "W" * 300]
VIEWS = ["<!--<x-x>", "</style><x-x>", "\u202e猫<x-x>"]


def write_table(path: Path, samples: int, classes: list[str], logits: bool = True) -> np.ndarray:
    """A table of noisy logits, or only its manifest."""
    labels = np.arange(samples * len(VIEWS)) // len(VIEWS) % len(classes)
    values = np.random.default_rng(samples).normal(size=(len(labels), len(classes)))
    values[np.arange(len(labels)), labels] += 1.5
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["sample", "label", "view", *(f"logit:{c}" for c in classes if logits)])
        for row, numbers in enumerate(values.round(2).tolist()):
            sample, view = divmod(row, len(VIEWS))
            names = [f"<x-x>{samples}.{sample}", classes[labels[row]], VIEWS[view]]
            table.writerow(names + (numbers if logits else []))
    return values


def write_photos(folder: Path) -> None:
    random = np.random.default_rng(0)
    for sample in range(12):
        place = folder / CLASSES[sample % 2] / str(sample)
        place.mkdir(parents=True)
        for view in ("front", "side"):
            Image.fromarray(random.integers(0, 256, (64, 64, 3), np.uint8)).save(
                place / f"{view}.png"
            )


def percent(fraction: float) -> str:
    return f"{100 * fraction:.1f}%"


def shown(browser: Browser, what: str) -> str:
    return browser.each(f"[data-shows={what}]")[0]


def check_layout(browser: Browser, width: int) -> None:
    assert browser.run("document.documentElement.scrollWidth") <= width, "the page is too wide"
    assert not any(browser.each(".card, .steps li", "e.scrollWidth > e.clientWidth")), "cut off"
    assert all(browser.each("svg, table", "!!e.closest('figure')?.lastChild.innerText"))
    assert all(browser.each("img", "e.naturalWidth > 0"))
    assert browser.run("document.querySelectorAll('x-x, script').length") == 1
    assert not browser.events_of("Runtime.exceptionThrown") + browser.events_of("Log.entryAdded")
    for event in browser.events_of("Network.requestWillBeSent"):
        assert re.match(r"data:|file:.*/report\.html$", event["request"]["url"])


def check_figures(browser: Browser, results: dict) -> None:
    policies = results["policies"]
    ours = policies[results["headline"]]
    assert percent(ours["accuracy"]) in browser.each("h1")[0]
    assert shown(browser, "accuracy") == percent(ours["accuracy"])
    assert shown(browser, "views") == f"{ours['mean_views']:.2f}"
    rows = browser.each("tr", "[...e.cells].map(cell => cell.innerText)")
    for policy in policies.values():
        low, high = (percent(end)[:-1] for end in policy["accuracy_interval"])
        cells = [percent(policy["accuracy"])[:-1], f"{low} to {high}"]
        assert [*cells, f"{policy['mean_views']:.2f}"] in [row[1:4] for row in rows]

    walk = results["walkthrough"]
    looks = walk["looks"]
    numbers = [*(p for look in looks[:2] for p in look["alone"]), *looks[-1]["fused"]]
    found = browser.each(".bar", "[e.firstChild.title, e.lastChild.innerText]")
    found = [bar for bar in found if bar[1].endswith("%")]
    assert [value for _, value in found] == [percent(p) for p in numbers]
    for (name, _), whole in zip(found, walk["classes"], strict=False):
        assert name == whole or len(whole) > 200


def check_stop(browser: Browser, stop: dict) -> None:
    texts = dict(browser.each("[data-shows]", "[e.dataset.shows, e.innerText]"))
    assert texts["accuracy"] == percent(stop["accuracy"])
    assert texts["views"] == f"{stop['mean_views']:.2f}"
    answers = browser.each(".card > div:last-child > span:first-child", "e.className")
    for what, title, answer in (("fixed", "fixes", "right"), ("broken", "breaks", "wrong")):
        assert texts[what] == str(stop[what])
        some = re.search(r"(\d+) shown", texts[title])
        assert answers.count(answer) == (int(some[1]) if some else stop[what])


def check_slider(browser: Browser, slider: dict, every_stop: bool) -> None:
    stops = slider["stops"]
    browser.press("Tab")
    assert browser.run("document.activeElement.type") == "range"
    browser.press("Home")
    for stop in stops if every_stop else stops[:3]:
        check_stop(browser, stop)
        browser.press("ArrowRight")
    browser.press("End")
    check_stop(browser, stops[-1])
    browser.press("Tab")
    browser.press("Enter")
    check_stop(browser, stops[slider["chosen"]])
    assert "This is the reported result" in shown(browser, "verdict")

    browser.run("document.querySelector('input').scrollIntoView({block: 'center'})")
    place = browser.each("input", "e.getBoundingClientRect().toJSON()")[0]
    browser.click(place["x"] + 2, place["y"] + place["height"] / 2)
    check_stop(browser, stops[0])


def check_report(browser: Browser, folder: Path, every_stop: bool = False) -> dict:
    page = folder / "report.html"
    results = json.loads((folder / "results.json").read_text())
    assert page.stat().st_size < 3_000_000
    for size in (PHONE, DESKTOP):
        browser.open(page, size)
        check_figures(browser, results)
        check_slider(browser, results["slider"], every_stop and size == DESKTOP)
        check_layout(browser, size[0])
    assert browser.each(".steps", "e.offsetTop + e.offsetHeight")[0] <= DESKTOP[1]

    # Without scripts, and on paper, a table stands in for the slider.
    for size, options in ((PHONE, {"scripts": False}), (PAPER, {"media": "print"})):
        browser.open(page, size, **options)
        check_figures(browser, results)
        assert browser.each(".without-script table") and not browser.each("input, button")
        assert browser.run("document.documentElement.scrollWidth") <= size[0]
    print(f"{folder.name}: {page.stat().st_size // 1000} kB", flush=True)
    return results


def check_all(browser: Browser, build: Path, work: Path) -> None:
    def report(name: str, *arguments: str) -> Path:
        command = [build / "mvtta", *arguments, "--out", name, "--threads", "1"]
        done = subprocess.run(command, cwd=work, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return work / name

    write_table(work / "logits.csv", 120, CLASSES)
    for recipe in ("paper", "adaptive"):
        score = ["score", "logits.csv", "--recipe", recipe, "--folds", "3"]
        stops = check_report(browser, report(recipe, *score))["slider"]["stops"]

        # A value that is read off the slider and typed as --tau gives the slider's result.
        browser.open(work / recipe / "report.html", DESKTOP)
        for key in ("Tab", "Home", *["ArrowRight"] * 5):
            browser.press(key)
        by_hand = report(f"{recipe}-by-hand", *score, "--tau", shown(browser, "threshold"))
        slider = check_report(browser, by_hand)["slider"]
        assert slider["stops"][slider["chosen"]] == stops[5] and slider["source"] == "hand"
        assert "set by hand" in shown(browser, "verdict")

    def features(name: str, samples: int, classes: list[str]) -> list[str]:
        np.save(work / f"{name}.npy", write_table(work / f"{name}.csv", samples, classes, False))
        return [f"{name}.csv", "--features", f"{name}.npy"]

    run = ["run", *features("known", 120, CLASSES), "--recipe", "adaptive"]
    check_report(browser, report("features", *run, "--max-error", "0.3", "--seeds", "2"), True)
    new = features("new", 60, [*CLASSES[:-1], "<x-x>unknown"])
    assert check_report(browser, report("unknown", "evaluate", "features", *new))["unknown"]

    write_photos(work / "photos")
    photos = ["run", "photos", "--metrics", "entropy", "--folds", "3"]
    check_report(browser, report("images", *photos))
    assert browser.each(".steps img")
    check_report(browser, report("no-images", *photos, "--no-images"))
    assert not browser.each("img")

    write_table(work / "classes.csv", 1500, [f"class {c}" for c in range(300)])
    check_report(browser, report("many-classes", "score", "classes.csv"))
    write_table(work / "samples.csv", 100_000, CLASSES[:2])
    check_report(browser, report("many-samples", "score", "samples.csv"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    build = parser.parse_args().build.resolve()
    with tempfile.TemporaryDirectory() as work, chromium() as browser:
        check_all(browser, build, Path(work))


if __name__ == "__main__":
    main()
