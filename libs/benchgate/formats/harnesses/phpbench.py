"""PHPBench's `--dump-file`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from benchgate.formats.document import Document, convert
from benchgate.formats.model import Output, Result
from benchgate.formats.namesakes import numbered
from benchgate.formats.provenance import platform_context, stated
from benchgate.formats.results import BYTES, failed, measured, parameterized
from benchgate.model.units import parse_unit

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_MICROSECONDS = parse_unit("us")


def read(document: Document) -> Iterator[Output]:
    for root in document.xml_roots("phpbench", "<suite"):
        for suite in root.iterfind("suite"):
            results = numbered(
                result
                for benchmark in suite.iterfind("benchmark")
                for subject in benchmark.iterfind("subject")
                for variant in subject.iterfind("variant")
                for result in _case(f"{benchmark.get('class', '')}::{subject.get('name', '')}", variant)
            )
            system, machine, php = (
                suite.findtext(f"env/{part}/value[@name='{key}']")
                for part, key in (("uname", "os"), ("uname", "machine"), ("php", "version"))
            )
            toolchain = stated(php=php, phpbench=root.get("version"))
            yield Output("phpbench", results, platform_context(system, machine), toolchain=toolchain)


def _case(subject: str, variant: "Element") -> Iterator[Result]:
    given = variant.find("parameter-set")
    label = "" if given is None or not len(given) else given.get("name", "")
    parameters = {each.get("name", ""): each.get("value", "") for each in variant.iterfind("parameter-set/*")}
    name = subject.lstrip("\\") + (f"[{label}]" if label else "")
    return parameterized(_results(name, variant), {key: text for key, text in parameters.items() if text})


def _results(name: str, variant: "Element") -> Iterator[Result]:
    iterations = variant.findall("iteration")
    if not iterations:
        yield failed(name, variant.findtext("errors/error") or "it gave no result")
        return
    # `time-net` is that of all revolutions.
    totals = convert([each.get("time-net") for each in iterations], list[float])
    revolutions = convert([each.get("time-revs", variant.get("revs")) for each in iterations], list[float])
    samples = [total / count for total, count in zip(totals, revolutions, strict=True) if count > 0]
    yield measured(name, "time", _MICROSECONDS, samples=samples)
    if peaks := [peak for each in iterations if (peak := each.get("mem-peak"))]:
        yield measured(name, "peak_bytes", BYTES, samples=convert(peaks, list[float]))
