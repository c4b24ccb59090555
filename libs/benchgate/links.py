"""Addresses of the gate's pages."""

import os
from urllib.parse import quote, urlencode

PUBLIC_URL = "BENCHGATE_PUBLIC_URL"


def chart_url(repository: str, name: str) -> str:
    """Empty unless the operator has said where the pages are served."""
    base = os.environ.get(PUBLIC_URL, "").rstrip("/")
    return base and f"{base}/benchmark?{urlencode({'repository': repository, 'name': name}, quote_via=quote)}"
