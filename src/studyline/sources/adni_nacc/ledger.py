"""What became of each row of each table."""

from typing import Literal

import polars as pl

from studyline.sources.table import ROW

Outcome = Literal["used", "failed_qc", "unmatched"]
_BY_PRECEDENCE: tuple[Outcome, ...] = ("used", "failed_qc", "unmatched")


class Ledger:
    """A row may serve several measures. It counts once, as used if any of them used it."""

    def __init__(self) -> None:
        self._entries = [pl.DataFrame(schema={"table": pl.String, ROW: pl.Int64, "outcome": pl.Int32})]

    def note(self, rows: pl.DataFrame, outcome: Outcome) -> None:
        self._entries.append(rows.select("table", ROW).with_columns(outcome=_BY_PRECEDENCE.index(outcome)))

    def counts(self, table: str, rows: int) -> dict[str, int]:
        entries = pl.concat(self._entries).filter(table=table)
        outcomes = entries.group_by(ROW).agg(pl.min("outcome"))["outcome"]
        counts: dict[str, int] = {name: int((outcomes == index).sum()) for index, name in enumerate(_BY_PRECEDENCE)}
        return {"rows": rows, **counts, "repeated_or_empty": rows - len(outcomes)}
