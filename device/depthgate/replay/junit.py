"""JUnit XML, which CI systems show as a list of tests."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from depthgate.replay.player import Played


def write_junit(path: Path, scenarios: Mapping[Path, Sequence[Played]]) -> None:
    root = Element("testsuites")
    for scenario, steps in scenarios.items():
        suite = SubElement(
            root,
            "testsuite",
            name=str(scenario),
            tests=str(len(steps)),
            failures=str(sum(not step.passed for step in steps)),
            errors="0",
            time=f"{sum(step.took_s for step in steps):.3f}",
        )
        for step in steps:
            case = SubElement(
                suite, "testcase", classname=scenario.stem, name=step.name, time=f"{step.took_s:.3f}"
            )
            if not step.passed:
                SubElement(case, "failure", message=f"expected {step.expected}; got {step.got}")
    indent(root)
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
