"""JUnit XML, in the dialect that pytest writes and CI servers read."""

from collections import Counter
from dataclasses import asdict
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from vkrun.batch.outcome import Report
from vkrun.report.wording import caveat
from vkrun.text import one_line, printable
from vkrun.verdict.result import Result, Status

# A case has a failure or an error exactly when it fails the run.
ELEMENTS = {
    Status.FAIL: "failure",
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
    properties = SubElement(suite, "properties")
    for name, value in asdict(report.device).items():
        SubElement(properties, "property", name=f"device.{name}", value=one_line(str(value)))
    suite.extend(_test_case(result) for result in results)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _test_case(result: Result) -> Element:
    classname = f"vkrun.{one_line(result.op)}" if result.op else "vkrun"
    case = Element("testcase", classname=classname, name=one_line(result.id), time=f"{result.seconds:.3f}")
    if tag := ELEMENTS.get(result.status):
        message = printable(result.message)
        detail = SubElement(case, tag, type=result.status.value, message=message.split("\n")[0])
        detail.text = message + (f"\nreproduce: {printable(result.reproduce)}" if result.reproduce else "")
    return case
