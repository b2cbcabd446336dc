"""JUnit XML, in the dialect that pytest writes and CI servers read."""

from collections import Counter
from collections.abc import Collection
from dataclasses import asdict
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from vkrun.batch.outcome import Report, warnings_of
from vkrun.check.verdict.result import Result, Status
from vkrun.host.text import one_line, printable
from vkrun.report.wording import caveat, diagnosis, estimated_line, first_line, sanitized_line

# A case has a failure or an error exactly when it fails the run.
ELEMENTS = {
    Status.FAIL: "failure",
    Status.UNPROVEN: "failure",
    Status.XPASS: "failure",
    Status.FLAKY: "failure",
    Status.ERROR: "error",
    Status.CRASH: "error",
    Status.TIMEOUT: "error",
    Status.SKIP: "skipped",
    Status.XFAIL: "skipped",
}


def to_junit(report: Report) -> str:
    results = list(report.cases)
    if report.stopped:  # or a server would show a part of the run as a success
        results.append(Result("(the whole run)", Status.ERROR, message=caveat(report) or ""))
    counts = Counter(ELEMENTS.get(result.status) for result in results)
    totals = {
        "tests": str(len(results)),
        "failures": str(counts["failure"]),
        "errors": str(counts["error"]),
        "time": f"{report.seconds:.3f}",
    }
    root = Element("testsuites", totals, name="vkrun")
    suite = SubElement(root, "testsuite", totals, name=one_line(report.device.name))
    suite.set("skipped", str(counts["skipped"]))
    if report.date:
        suite.set("timestamp", one_line(report.date))
    facts = {f"device.{name}": value for name, value in asdict(report.device).items()}
    facts |= {"vkrun_version": report.vkrun_version or "unknown"}
    facts |= {"warnings": len(report.warnings), "sampled": len(report.sampled)}
    _add_properties(suite, facts.items())
    suite.extend(_test_case(result) for result in results)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _test_case(result: Result) -> Element:
    classname = f"vkrun.{one_line(result.op)}" if result.op else "vkrun"
    case = Element("testcase", classname=classname, name=one_line(result.id), time=f"{result.seconds:.3f}")
    reproduce = f"\nreproduce: {result.reproduce}" if result.reproduce else ""
    explanation = printable(diagnosis(result) + reproduce)
    if tag := ELEMENTS.get(result.status):
        headline = one_line(first_line(result.message))
        SubElement(case, tag, type=result.status.value, message=headline).text = explanation
    else:
        _add_properties(case, properties_of(result))
    if result.printed:
        SubElement(case, "system-out").text = printable(result.printed)
    if result.findings and not tag:  # JUnit has no status for a pass with warnings
        SubElement(case, "system-err").text = explanation
    return case


def properties_of(result: Result) -> list[tuple[str, str]]:
    """What "passed" leaves unsaid."""
    warnings = [("warning", one_line(first_line(str(warning)))) for warning in warnings_of(result)]
    warnings += [("bound", one_line(estimated_line(result)))] * bool(result.estimated)
    return warnings + [("sanitizer", one_line(sanitized_line(result)))] * (result.sanitized == "sample")


def _add_properties(element: Element, properties: Collection[tuple[str, object]]) -> None:
    if properties:
        parent = SubElement(element, "properties")
        for name, value in properties:
            SubElement(parent, "property", name=name, value=one_line(str(value)))
