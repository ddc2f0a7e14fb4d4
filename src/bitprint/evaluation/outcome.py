"""What an evaluation gives, and the three ways to save it."""

import json
import os
from dataclasses import dataclass, field
from typing import Any

from bitprint.evaluation.studies import Exhibit
from bitprint.evaluation.tallies import Table
from bitprint.outputs import Output
from bitprint.tables import json_safe

JSON_REPORT = Output("an evaluation in JSON", b'{\n "settings": {')
CSV_REPORT = Output("an evaluation's tables", b"table,setting,value,")
HTML_REPORT = Output("an evaluation's report", b"<title>bitprint evaluation: ")


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The settings and tables of one run. Only the times differ between two runs with the same settings.

    Attributes:
        settings: everything that decides the results.
        tables: by name, each a list of rows, as `pandas.DataFrame` takes them.
        skipped: one line for each input that could not be used.
        exhibits: the references that the report draws.
    """

    settings: dict[str, Any]
    tables: dict[str, Table] = field(repr=False)
    skipped: list[str]
    exhibits: list[Exhibit] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """As JSON values: "settings", "skipped" and each table under its name."""
        return json_safe({"settings": self.settings, "skipped": self.skipped, **self.tables})

    def write_json(self, path: str | os.PathLike[str]) -> None:
        """Save `to_dict`."""
        JSON_REPORT.write_text(path, json.dumps(self.to_dict(), indent=1) + "\n")

    def write_csv(self, path: str | os.PathLike[str]) -> None:
        """Save one sheet whose first column names each row's table. The settings are the first table."""
        settings = [
            {"setting": name, "value": json.dumps(value) if isinstance(value, dict | list) else value}
            for name, value in json_safe(self.settings).items()
        ]
        tables = {"settings": settings, **self.tables, "skipped": [{"value": line} for line in self.skipped]}
        columns = list(dict.fromkeys(column for table in tables.values() for row in table for column in row))
        with CSV_REPORT.table(path, ["table", *columns]) as write:
            for name, table in tables.items():
                for row in table:
                    write([name, *map(row.get, columns)])

    def write_html(self, path: str | os.PathLike[str]) -> None:
        """Save a report with the tables and the papers' figures, as one file that needs no other."""
        from bitprint.evaluation.report import page

        HTML_REPORT.write_text(path, page(self))
