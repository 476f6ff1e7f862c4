"""Verdicts as JUnit XML, which CI systems show as tests."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from vdsim_ros.formats.user_text import printable
from vdsim_ros.sim.expectations import Verdict


def junit_xml(suite_name: str, verdicts: Sequence[Verdict], seconds: float) -> str:
    """One test case for each verdict, with its agent as the class."""
    totals = {
        "tests": str(len(verdicts)),
        "failures": str(sum(not verdict.passed for verdict in verdicts)),
        "errors": "0",
        "time": f"{seconds:.3f}",
    }
    name = printable(suite_name)
    suites = Element("testsuites", totals)
    suite = SubElement(suites, "testsuite", totals, name=name, skipped="0")
    for verdict in verdicts:
        names = {"classname": f"{name}.{verdict.agent}", "name": printable(verdict.name)}
        case, found = SubElement(suite, "testcase", names), printable(verdict.found)
        if not verdict.passed:
            SubElement(case, "failure", message=found).text = found
        else:
            SubElement(case, "system-out").text = found
    indent(suites)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(suites, encoding="unicode")}\n'
