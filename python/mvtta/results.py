"""What `run`, `evaluate` and `score` give."""

import html
import json
from functools import cached_property
from pathlib import Path
from typing import Any

from .tables import Table, read_table

# The report brings its own styles and script, so it gets a frame that keeps them from the notebook.
FRAME = (
    '<iframe title="The report of mvtta" sandbox="allow-scripts" srcdoc="{}" '
    'style="width: 100%; height: 720px; border: 1px solid #ddd; resize: vertical"></iframe>'
)


class Results(dict[str, Any]):
    """The keys of results.json. In Jupyter it shows as the report.

    `pandas.DataFrame` takes `results.predictions` and each of `results.tables` as they are.
    """

    def __init__(self, folder: str | Path) -> None:
        """Reads an output folder."""
        folder = Path(folder)
        paths = [folder / name for name in ("results.json", "predictions.csv", "report.html")]
        self._files = {
            path.relative_to(folder).as_posix(): text_of(path)
            for path in paths + sorted(folder.glob("tables/[!.]*.csv"))
        }
        super().__init__(json.loads(self._files["results.json"]))

    @property
    def report(self) -> str:
        """The text of report.html."""
        return self._files["report.html"]

    @cached_property
    def predictions(self) -> Table:
        """The columns of predictions.csv, which has a row for each test sample."""
        return read_table(self._files["predictions.csv"])

    @cached_property
    def tables(self) -> dict[str, Table]:
        """The columns of each of the report's tables, by its name, such as "policies"."""
        names = [name for name in self._files if name.startswith("tables/")]
        return {Path(name).stem: read_table(self._files[name], Path(name).stem) for name in names}

    def _write_for_comparing(self, folder: Path) -> None:
        for name in ("results.json", "predictions.csv"):
            (folder / name).write_bytes(self._files[name].encode())

    def _repr_html_(self) -> str:
        return FRAME.format(html.escape(self.report))

    def __repr__(self) -> str:
        if not self["policies"]:
            return f"<mvtta.Results of {self['unknown']['samples']} samples of unknown classes>"
        policy = self["policies"][self["headline"]]
        low, high = policy["accuracy_interval"]
        return (
            f"<mvtta.Results of {self['headline']}: {policy['accuracy']:.1%} accuracy "
            f"({low:.1%} to {high:.1%}) at {policy['mean_views']:.2f} views>"
        )


def text_of(path: Path) -> str:
    return path.read_bytes().decode(errors="replace")
