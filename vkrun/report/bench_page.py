"""A benchmark as one web page: the ratios to the peers, and a roofline plot."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from vkrun.bench.results import BenchReport, like_for_like
from vkrun.report import bench
from vkrun.report.html_page import render
from vkrun.report.wording import device_line, stamp_line

_BAR_OCTAVES = 3  # a bar is full at 8x, either way


@dataclass(frozen=True)
class _Scale:
    """Logarithmic, over whole decades."""

    decades: range
    start: float
    end: float

    @classmethod
    def covering(cls, values: Sequence[float], start: float, end: float) -> "_Scale":
        low, high = math.floor(math.log10(min(values))), math.floor(math.log10(max(values))) + 1
        return cls(range(low, high + 1), start, end)

    def __call__(self, value: float) -> float:
        share = (math.log10(value) - self.decades[0]) / (len(self.decades) - 1)
        return round(self.start + share * (self.end - self.start), 1)

    @property
    def ticks(self) -> list[float]:
        return [10.0**decade for decade in self.decades]


def bench_html(report: BenchReport) -> str:
    points = [case for case in report.cases if case.timing and case.flops and case.bytes]
    ceilings = report.ceilings
    slope = ceilings.gigabytes_per_second / 1e3
    roofs = {"float32": ceilings.float32_teraflops, "matrix units": ceilings.matrix_teraflops}
    peaks = {name: peak for name, peak in roofs.items() if peak}
    across = _Scale.covering(
        [*(c.flops / c.bytes for c in points), *(p / slope for p in peaks.values())], 70, 780
    )
    heights = [*(case.teraflops for case in points), *peaks.values(), slope * across.ticks[0]]
    return render(
        "bench.html",
        report=report,
        device=device_line(report.device),
        text=bench,
        like_for_like=like_for_like,
        stamp=stamp_line(report.date, report.vkrun_version),
        bar=lambda ratio: 50 * min(abs(math.log2(ratio)) / _BAR_OCTAVES, 1),
        points=points,
        peaks=peaks,
        slope=slope,
        across=across,
        up=_Scale.covering(heights, 380, 20),
    )
