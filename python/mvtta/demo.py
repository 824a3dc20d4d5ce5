"""The demo set, for those who have the package and no checkout."""

import os
import subprocess
import tempfile
from pathlib import Path

from .errors import Error


def demo_data(folder: str | os.PathLike[str] = "mvtta-demo") -> Path:
    """Renders 600 images into a new folder, unless they are there already, and gives that folder.

    They show 150 objects of six classes from four views, and manifest.csv lists them.
    """
    place = Path(folder)
    if (place / "manifest.csv").exists() and (place / "can-dots/25/top.jpg").exists():
        return place
    if place.exists() and (not place.is_dir() or any(place.iterdir())):
        raise Error(f"{place} holds something else: name a new folder for the demo set")
    place.parent.mkdir(parents=True, exist_ok=True)
    # It is rendered aside, so that an interruption leaves no half of it.
    with tempfile.TemporaryDirectory(dir=place.parent, prefix=".mvtta-") as aside:
        subprocess.run([Path(__file__).with_name("render_demo"), f"{aside}/demo"], check=True)
        Path(aside, "demo").rename(place)
    return place
