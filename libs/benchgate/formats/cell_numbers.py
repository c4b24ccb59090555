"""Reads a cell's number as people and spreadsheets write it."""

import re

_NOT_MEASURED = {"", "-", "–", "—", "n/a", "na", "#n/a", "null", "none"}  # noqa: RUF001
_GROUPING = re.compile(r"(?<=\d)[ '’\u00a0\u202f\u2009](?=\d{3}(?!\d))")  # noqa: RUF001
_WITH_POINT = re.compile(r"[-+]?(?:[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}|\d*)(?:\.\d*)?(?:[eE][-+]?\d+)?")
_WITH_COMMA = re.compile(r"[-+]?(?:[1-9]\d{0,2}(?:\.\d{3})+|\d*)(?:,\d*)?(?:[eE][-+]?\d+)?")


def is_number(cell: str) -> bool:
    digits = _GROUPING.sub("", cell.strip())
    return any(map(str.isdigit, digits)) and bool(
        _WITH_POINT.fullmatch(digits) or _WITH_COMMA.fullmatch(digits)
    )


def decimal_sign(cell: str) -> str:
    """Empty unless the cell leaves no doubt."""
    digits = _GROUPING.sub("", cell.strip())
    point, comma = bool(_WITH_POINT.fullmatch(digits)), bool(_WITH_COMMA.fullmatch(digits))
    return "" if point == comma else "." if point else ","


def cell_number(cell: str, sign: str, usual_sign: str) -> float | None:
    digits = _GROUPING.sub("", cell.strip()).replace("\u2212", "-")
    if digits.lower() in _NOT_MEASURED:
        return None
    other_sign = "," if (sign or usual_sign) == "." else "."
    if other_sign in digits and is_number(digits):
        if not sign:
            raise ValueError(
                f"is ambiguous: {other_sign!r} may mark thousands or decimals; write it as 1234.0 or 1.2340"
            )
        if not (_WITH_POINT if sign == "." else _WITH_COMMA).fullmatch(digits):
            raise ValueError(f"does not mark its decimals with {sign!r} as other cells do; use one sign")
        digits = digits.replace(other_sign, "")
    try:
        return float(digits.replace(",", "."))
    except ValueError:
        raise ValueError("is not a number; give a bare number, or leave the cell empty") from None
