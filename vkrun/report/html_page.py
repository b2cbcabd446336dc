"""One web page that needs no other file."""

from vkrun.batch.outcome import ACCEPTED, Report, counted, warnings_of
from vkrun.check.verdict.result import Status
from vkrun.host.text import one_line, printable
from vkrun.report.wording import caveat, device_line, estimated_line, sanitized_line, stamp_line

PAGE_SIZE = 500  # rows shown at first: a browser is slow to lay out 100,000


def render(template: str, **values: object) -> str:
    """Fill a template of report/templates/. Every value is escaped."""
    from jinja2 import Environment, PackageLoader, StrictUndefined  # most runs write no page

    environment = Environment(
        loader=PackageLoader("vkrun.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(one_line=one_line, printable=printable)
    return environment.get_template(template).render(values)


def to_html(report: Report) -> str:
    return render(
        "run.html",
        report=report,
        device=device_line(report.device),
        stamp=stamp_line(report.date, report.vkrun_version),
        caveat=caveat(report),
        counts={status: count for status, count in report.summary.items() if count and status != "pipelines"},
        results=sorted(
            report.cases, key=lambda r: (r.status in ACCEPTED, not warnings_of(r), r.status is Status.PASS)
        ),
        accepted=ACCEPTED,
        ops=sorted({result.op for result in report.cases if result.op}),
        kernels=sorted({result.kernel for result in report.cases if result.kernel}),
        page_size=PAGE_SIZE,
        counted=counted,
        estimated_line=estimated_line,
        sanitized_line=sanitized_line,
        warnings_of=warnings_of,
    )
