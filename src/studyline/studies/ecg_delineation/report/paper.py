"""An ECG on its paper: 25 mm to the second, and 10 mm to the millivolt."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from studyline.errors import InputError, suggestion
from studyline.evidence.figures import PALETTE, house_style
from studyline.sources.ecg.calibration import spans
from studyline.sources.ecg.leads import LEADS, standard_name
from studyline.sources.ecg.marks import WAVES
from studyline.sources.ecg.records import Record
from studyline.sources.ecg.signal import Ecg
from studyline.studies.ecg_delineation.method.delineator import Source, opened

MOST_SECONDS, _MOST_MV = 60, 5
_MM_PER_SECOND, _MM_PER_MV, _MM_PER_INCH = 25, 10, 25.4
_LEAD_IN, _MARGIN_MM = 0.4, (4, 11, 4, 9)  # seconds for the calibration pulse; left, bottom, right and top
_FINE, _BOLD, _INK = "#f9dcdc", "#ee9f9f", "#15181c"
_COLOURS = dict(zip(WAVES, PALETTE, strict=False))


def plot(
    source: Source,
    waves: pl.DataFrame | None = None,
    *,
    start: float = 0,
    seconds: float = 10,
    leads: Sequence[str] = (),
    columns: int = 1,
    title: str = "",
) -> Figure:
    """A matplotlib figure of an `Ecg` or a WFDB record, which prints to scale.

    Args:
        waves: `lead, wave, onset, offset` to colour, in the record's samples, as `Delineator.delineate` gives them.
        leads: By default all, in the usual order.
    """
    check_window(record := opened(source), start, seconds)
    first = round(start * record.rate)
    ecg = record.read(first, first + round(seconds * record.rate))
    shown = _rows(ecg, leads)
    signal = (
        ecg.signal
        - np.array([np.median(row[np.isfinite(row)]) if np.isfinite(row).any() else 0 for row in ecg.signal])[:, None]
    )
    if not ecg.calibrated:
        signal = signal / spans(signal).max(initial=1e-12) * 2
    lines, times = -(-len(shown) // columns), start + np.arange(ecg.length) / ecg.rate
    levels, tall = _levels([signal[shown[line::lines]] for line in range(lines)])
    width, height = (ecg.length / ecg.rate + _LEAD_IN) * _MM_PER_SECOND, tall * _MM_PER_MV
    left, bottom, right, top = _MARGIN_MM
    whole = np.array([columns * (left + width) + right, bottom + height + top])
    with house_style():
        figure = Figure(figsize=tuple(whole / _MM_PER_INCH))
        for column in range(columns):
            box = np.array([left + column * (left + width), bottom, width, height]) / np.tile(whole, 2)
            sheet = figure.add_axes(tuple(box))
            _rule(sheet, start, start + ecg.length / ecg.rate, tall)
            for level, row in zip(levels, shown[column * lines :], strict=False):
                _trace(sheet, ecg, row, times, signal[row] + level, level)
                if waves is not None:
                    _colour(sheet, waves.filter(lead=ecg.leads[row]), first, times, signal[row] + level)
        scale = "25 mm/s, 10 mm/mV" if ecg.calibrated else "25 mm/s, not calibrated"
        figure.text(left / whole[0], 1 - 5.5 / whole[1], f"{title}    {scale}".strip(), size=9)
        if waves is not None:
            names = waves["wave"].unique(maintain_order=True)
            keys = [Patch(color=_COLOURS.get(name, PALETTE[1]), label=name) for name in sorted(names)]
            figure.legend(handles=keys, loc="upper right", ncols=3, borderaxespad=0.1)
    return figure


def check_window(record: Ecg | Record, start: float, seconds: float) -> None:
    if not (0 <= start * record.rate < record.length - 2 and 0.1 <= seconds <= MOST_SECONDS):
        raise InputError(
            f"{record.name}: expected a start within its {record.length / record.rate:g} seconds, and 0.1 to "
            f"{MOST_SECONDS} seconds to draw."
        )


def _rows(ecg: Ecg, leads: Sequence[str]) -> list[int]:
    places = {standard_name(lead) or lead: row for row, lead in enumerate(ecg.leads)}
    wanted = [standard_name(lead) or lead for lead in leads] or sorted(
        places, key=lambda lead: (*LEADS, lead).index(lead)
    )
    if absent := [lead for lead in wanted if lead not in places]:
        raise InputError(f"{ecg.name}: there is no lead {absent[0]}. {suggestion(absent[0], places)}")
    return [places[lead] for lead in wanted]


def _levels(lines: list[np.ndarray]) -> tuple[list[float], float]:
    """Each line's baseline, on a bold rule and clear of the others, and the paper's height, all in millivolts."""
    depths, used = [], 0.5
    for line in map(np.nan_to_num, lines):
        above, below = np.clip([line.max(), -line.min()], (1, 0.5), _MOST_MV)  # room for the pulse and the name
        depths.append(np.ceil(2 * (used + above)) / 2)
        used = depths[-1] + below
    tall = float(np.ceil(2 * used + 0.5) / 2)
    return [tall - depth for depth in depths], tall


def _rule(sheet: Axes, start: float, stop: float, height: float) -> None:
    for millimetres, colour, width in ((1, _FINE, 0.3), (5, _BOLD, 0.5)):
        style = {"color": colour, "linewidth": width, "zorder": 0}
        sheet.vlines(np.arange(start - _LEAD_IN, stop + 1e-6, millimetres / _MM_PER_SECOND), 0, height, **style)  # type: ignore[arg-type]
        sheet.hlines(np.arange(0, height + 1e-6, millimetres / _MM_PER_MV), start - _LEAD_IN, stop, **style)  # type: ignore[arg-type]
    sheet.set(xlim=(start - _LEAD_IN, stop), ylim=(0, height), yticks=[], xticks=np.arange(np.ceil(start), stop))
    sheet.set_xlabel("seconds", labelpad=1)
    sheet.spines[:].set_visible(False)


def _trace(sheet: Axes, ecg: Ecg, row: int, times: np.ndarray, heights: np.ndarray, level: float) -> None:
    sheet.plot(times, heights, color=_INK, linewidth=0.65)
    if ecg.calibrated:
        pulse = times[0] + np.array([-0.38, -0.3, -0.3, -0.1, -0.1, -0.02])
        sheet.plot(pulse, level + np.array([0, 0, 1, 1, 0, 0]), color=_INK, linewidth=0.5)
    name = standard_name(ecg.leads[row]) or ecg.leads[row][:12]
    sheet.text(times[0] - 0.37, level - 0.12, name, weight="bold", va="top")


def _colour(sheet: Axes, waves: pl.DataFrame, first: int, times: np.ndarray, heights: np.ndarray) -> None:
    for (name,), own in waves.partition_by("wave", as_dict=True).items():
        inside = np.zeros(len(times), bool)
        for onset, offset in own.select("onset", "offset").drop_nulls().iter_rows():
            inside[max(0, onset - first) : max(0, offset + 1 - first)] = True
        colour = _COLOURS.get(name, PALETTE[1])
        sheet.plot(
            times,
            np.where(inside, heights, np.nan),
            color=colour,
            linewidth=3.2,
            alpha=0.55,
            zorder=1,
            solid_capstyle="butt",
        )
