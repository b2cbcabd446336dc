"""A benchmark's results as tables and as JSON."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, fields
from textwrap import indent

from vkrun.batch import stamp
from vkrun.batch.outcome import counted
from vkrun.bench.results import BenchReport, Ceilings, Measurement, Timing, like_for_like, speedups
from vkrun.bench.tune import Tuning
from vkrun.bench.warmup import Warmup
from vkrun.host.text import one_line, printable
from vkrun.ir.device_info import DeviceInfo
from vkrun.report.plain_text import say, show_table
from vkrun.report.wording import device_line, first_line

VERSION = 1


def ceilings_line(ceilings: Ceilings) -> str:
    matrix = f", {_rate(ceilings.matrix_teraflops)} on the matrix units" if ceilings.matrix_teraflops else ""
    return f"{_rate(ceilings.gigabytes_per_second)} GB/s; {_rate(ceilings.float32_teraflops)} TFLOP/s{matrix}"


def columns(report: BenchReport, cases: Sequence[Measurement]) -> tuple[list[str], list[list[str]]]:
    """The headings and the rows of the cases that were timed."""
    peers = list(speedups(cases))
    headings = ["case", "kernel", "us", "spread", "TFLOP/s", "GB/s", "roofline", "prepare us", "compile ms"]
    rows = [
        [
            one_line(case.id),
            one_line(timing.kernel) + " (tuned)" * timing.tuned,
            f"{timing.microseconds:,.1f}",
            f"{timing.spread:.1%}",
            _rate(case.teraflops),
            _rate(case.gigabytes_per_second),
            f"{case.roofline(report.ceilings):.0%}",
            f"{timing.prepare_microseconds:,.1f}",
            f"{timing.compile_ms:,.0f}",
            *(_beside(case, peer) for peer in peers),
        ]
        for case in cases
        if (timing := case.timing)
    ]
    return headings + [f"{peer} us" for peer in peers], rows


def mean_line(cases: Sequence[Measurement]) -> str:
    means = {peer: f"{ratio:.2f}x {peer}" for peer, ratio in speedups(cases).items()}
    fair = ", ".join(means.pop(peer) for peer in like_for_like(cases))
    others = f" (at another precision: {', '.join(means.values())})" if means else ""
    return f"geometric mean: {fair}{others}" if fair else ""


def notes(case: Measurement) -> list[str]:
    """Why a figure is missing, and the findings of the check."""
    lines = [one_line(f"{case.id}: no time from {peer}: {note}") for peer, note in case.peer_notes.items()]
    if details := "\n".join(filter(None, (case.message, *map(str, case.findings)))):
        label = "WARN" if case.timing else case.status.upper()
        lines.insert(0, f"{label} {one_line(case.id)}\n{indent(printable(details), '  ')}")
    return lines


def show_bench(report: BenchReport) -> None:
    say(one_line(device_line(report.device)), f"ceilings: {ceilings_line(report.ceilings)}")
    say(*(one_line(f"{peer} {version}") for peer, version in report.peer_versions.items()))
    for title, cases in report.groups().items():
        say("", one_line(title))
        _table(*columns(report, cases))
        say(*filter(None, [mean_line(cases)]), *(note for case in cases for note in notes(case)))
    if warnings := sum(len(case.findings) for case in report.cases if case.timing):
        say("", f"{counted(warnings, 'warning')} about the cases that were timed")


def show_warmups(device: DeviceInfo, warmups: Sequence[Warmup]) -> None:
    say(one_line(device_line(device)))
    _table(
        ["file", "mode", "pipelines", "cold ms", "cold, all at once ms", "with the cache ms", "steady us"],
        [
            [one_line(each.group), each.mode, str(each.pipelines)]
            + [
                f"{t:,.0f}"
                for t in (each.cold_ms, each.cold_ahead_ms, each.cached_ms, each.steady_microseconds)
            ]
            for each in warmups
        ],
    )


def show_tuning(tuning: Tuning) -> None:
    if tuning.winner is None:
        say(one_line(f"{tuning.id}: none of {tuning.tried} schedules is right"))
    else:
        before = f", from {tuning.untuned_microseconds:,.1f}" if tuning.untuned_microseconds else ""
        say(
            one_line(f"{tuning.id}: {tuning.microseconds:,.1f} us{before}, the best of {tuning.tried}"),
            one_line(f"  {tuning.winner.kernel} {_constants(tuning.winner.schedule.items())}"),
            one_line(f"  stored in {tuning.file}"),
        )
    for candidate, reason in tuning.rejected:
        headline = first_line(reason)
        say(one_line(f"  rejected {candidate.kernel} {_constants(candidate.schedule.items())}: {headline}"))


def bench_json(report: BenchReport) -> str:
    return _json(
        report.device,
        vkrun_version=report.vkrun_version,
        date=report.date,
        ceilings=asdict(report.ceilings),
        peers=report.peer_versions,
        cases=[_record(case, report.ceilings) for case in report.cases],
    )


def warmup_json(device: DeviceInfo, warmups: Sequence[Warmup]) -> str:
    return _json(
        device,
        vkrun_version=stamp.vkrun_version(),
        date=stamp.now(),
        warmup=[asdict(each) for each in warmups],
    )


def _record(case: Measurement, ceilings: Ceilings) -> dict[str, object]:
    record = asdict(case)
    record |= record.pop("timing") or dict.fromkeys(each.name for each in fields(Timing))
    rates = {
        "teraflops": case.teraflops,
        "gigabytes_per_second": case.gigabytes_per_second,
        "roofline": case.roofline(ceilings),
    }
    return record | (rates if case.timing else dict.fromkeys(rates))


def _json(device: DeviceInfo, **parts: object) -> str:
    return json.dumps({"version": VERSION, "device": asdict(device), **parts}, indent=1) + "\n"


def _rate(value: float) -> str:
    """At least three digits, on a processor as on a large GPU."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _beside(case: Measurement, peer: str) -> str:
    time = case.peers.get(peer)
    return "" if time is None else f"{time:,.1f} ({time / case.microseconds:.2f}x)"


def _constants(values: Iterable[tuple[str, object]]) -> str:
    return " ".join(f"{name}={value}" for name, value in values) or "as written"


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    show_table(headings, rows, figures=headings[2:])
