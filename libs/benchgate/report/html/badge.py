"""A README badge that says how many benchmarks have regressed, or else how many fail."""

from benchgate.v1.history_pb2 import ListBenchmarksResponse

_LABEL = "benchmarks"
_CHARACTER_PIXELS, _MARGIN_PIXELS = 6.5, 6
_RED, _GREEN, _GREY = "#c62f39", "#1f7f45", "#68707d"


def badge_svg(listed: ListBenchmarksResponse) -> str:
    counts = listed.counts
    if counts.regressed:
        text, colour = f"{counts.regressed:,} regressed", _RED
    elif failing := listed.conditions.get("failing"):
        text, colour = f"{failing:,} failing", _RED
    elif counts.stable or counts.improved:
        text, colour = "no regressions", _GREEN
    else:
        text, colour = "too little history", _GREY
    left, right = (round(len(each) * _CHARACTER_PIXELS) + 2 * _MARGIN_PIXELS for each in (_LABEL, text))
    words = "".join(
        f'<text x="{start + _MARGIN_PIXELS}" y="14" textLength="{width - 2 * _MARGIN_PIXELS}">{each}</text>'
        for each, start, width in ((_LABEL, 0, left), (text, left, right))
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + right}" height="20" role="img">'
        f"<title>{_LABEL}: {text}</title>"
        f'<rect width="{left + right}" height="20" rx="3" fill="{colour}"/>'
        f'<path d="M3,0H{left}V20H3a3,3 0 0 1-3-3V3a3,3 0 0 1 3-3" fill="#444b57"/>'
        f'<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">{words}</g></svg>\n'
    )
