"""What `compare` returns."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from saturate.views.rows import Compared, Row

if TYPE_CHECKING:
    import pandas

FORMULA_STARTS = ("=", "+", "-", "@")


class Comparison:
    """Modelled costs side by side. It prints as a table, and shows a chart in a notebook.

    Units differ between targets, and a lower bound holds only for the e-graph that was built.
    """

    def __init__(self, programs: Iterable[Sequence[Row] | Compared]) -> None:
        self._programs = [x if isinstance(x, Compared) else Compared(list(x)) for x in programs]
        self.rows = tuple(row for program in self._programs for row in program.rows)
        """By program, then target, then extractor."""

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def to_json(self) -> list[dict[str, Any]]:
        """A record for each row, with the same keys in all."""
        return [row._asdict() | {"gain": row.gain} for row in self.rows]

    def to_csv(self) -> str:
        """Text that a spreadsheet would run as a formula gets a `'` in front."""
        records, out = self._flat_records(), io.StringIO()
        writer = csv.writer(out)
        writer.writerow(records[0])
        writer.writerows(map(_inert, record.values()) for record in records)
        return out.getvalue()

    def to_dataframe(self) -> pandas.DataFrame:
        """The columns of `to_csv`, as a pandas table."""
        import pandas

        return pandas.DataFrame(self._flat_records())

    def to_text(self, listings: bool | None = None, width: int | None = None) -> str:
        """The table, then any `listings` side by side in `width` columns: by default for one program."""
        from saturate.views.tables import as_text

        return as_text(self._programs, len(self._programs) == 1 if listings is None else listings, width)

    def to_html(self) -> str:
        """The chart, the table and the listings, as a fragment that needs a script only to sort."""
        from saturate.views.comparison_page import as_html

        return as_html(self._programs)

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self.to_html()

    def _flat_records(self) -> list[dict[str, Any]]:
        """With a column `usage_R` for each resource."""
        resources = dict.fromkeys(resource for row in self.rows for resource in row.usage or ())
        records = self.to_json()
        for record in records:
            usage, gain = record.pop("usage") or {}, record.pop("gain")
            record |= {f"usage_{resource}": usage.get(resource) for resource in resources} | {"gain": gain}
        return records


def _inert(cell: object) -> object:
    is_formula = isinstance(cell, str) and (cell.lstrip().startswith(FORMULA_STARTS) or cell[:1].isspace())
    return f"'{cell}" if is_formula else cell
