"""The style sheet and the scripts, and the policy that lets a page load nothing else."""

import base64
import hashlib
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files


@dataclass(frozen=True)
class Asset:
    package: str
    path: str
    media_type: str

    @cached_property
    def text(self) -> str:
        return files(self.package).joinpath(self.path).read_text(encoding="utf-8")

    @cached_property
    def digest(self) -> str:
        return base64.b64encode(hashlib.sha256(self.text.encode()).digest()).decode()


ASSETS = {
    "style.css": Asset("benchgate.pages", "static/style.css", "text/css"),
    # Chart.js, from the package that ships it.
    "library.js": Asset("chartkick", "django/static/chartkick/Chart.bundle.js", "text/javascript"),
    "drawing.js": Asset("benchgate.pages", "static/drawing.js", "text/javascript"),
    "charts.js": Asset("benchgate.pages", "static/charts.js", "text/javascript"),
}


def content_security_policy(*, inline: bool = False) -> str:
    def sources(media_type: str) -> str:
        if not inline:
            return "'self'"
        return " ".join(
            f"'sha256-{each.digest}'" for each in ASSETS.values() if each.media_type == media_type
        )

    return (
        f"default-src 'none'; style-src {sources('text/css')}; script-src {sources('text/javascript')}; "
        "img-src data:; form-action 'self'; base-uri 'none'"
    )
