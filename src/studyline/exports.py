"""Writing tables that people will open."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from studyline.errors import InputError


def write_table(frame: pl.DataFrame, path: Path) -> None:
    """Write a .parquet file, or a .csv file in which a spreadsheet will take no text for a formula."""
    if path.suffix.lower() == ".parquet":
        frame.write_parquet(path, use_pyarrow=True)
        return
    _escaped(frame).write_csv(path)


@contextmanager
def table_writer(path: Path) -> Iterator[Callable[[pl.DataFrame], None]]:
    """As `write_table`, for a table that comes in parts, of which there must be one at least."""
    with path.open("wb") as file, ExitStack() as closing:
        writers: list[Any] = []

        def write(part: pl.DataFrame) -> None:
            if path.suffix.lower() != ".parquet":
                file.write(_escaped(part).write_csv(include_header=not file.tell()).encode())
                return
            from pyarrow.parquet import ParquetWriter

            if not writers:
                writers.append(closing.enter_context(ParquetWriter(file, part.to_arrow().schema)))
            writers[0].write_table(part.to_arrow())

        yield write


def _escaped(frame: pl.DataFrame) -> pl.DataFrame:
    texts = [
        pl.nth(index).cast(pl.String)
        for index, dtype in enumerate(frame.dtypes)
        if dtype in (pl.String, pl.Categorical, pl.Enum)
    ]
    return frame.with_columns(
        pl.when(text.str.contains(r"^[=+\-@\t\r]") & ~text.cast(pl.Float64, strict=False).is_finite().fill_null(False))
        .then(text.str.replace("^", "'"))
        .otherwise(text)
        for text in texts
    ).rename(lambda name: f"'{name}" if name.startswith(tuple("=+-@\t\r")) else name)


def unescaped(text: pl.Expr) -> pl.Expr:
    """Text from a .csv file of `write_table`'s, as it was before."""
    return text.str.replace(r"^'([=+\-@\t\r])", "${1}")


def refuse_other_format(output: Path) -> None:
    if output.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"--output {output}: expected a name that ends in .csv or .parquet.")


def refuse_overwriting(output: Path, inputs: Iterable[Path]) -> None:
    if output.resolve() in {path.resolve() for path in inputs}:
        raise InputError(f"--output {output}: that would overwrite your data. Choose another name.")


@contextmanager
def replacing(output: Path) -> Iterator[Path]:
    """A file to write, in a scratch folder of its own. It becomes a command's `--output` if the block succeeds."""
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=output.parent, prefix=".new-") as scratch:
            yield (unfinished := Path(scratch, output.name))
            unfinished.replace(output)
    except OSError as error:
        raise InputError(f"--output {output}: cannot be written: {error.strerror or error}.") from None
