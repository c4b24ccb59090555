"""Describes the request at hand to the templates: who reads, what they may do, and where links lead."""

from urllib.parse import quote

from flask import g, get_flashed_messages, request
from flask_wtf.csrf import generate_csrf

from benchgate.model.addresses import page_path
from benchgate.report.html.addresses import Frame, Site
from benchgate.runtime.permissions import may_call


def served_site() -> Site:
    repository, query = g.get("repository", ""), request.args.to_dict(flat=False)
    caller = g.get("caller")  # absent until the token has been accepted
    token = caller.token if caller and caller.HasField("token") else None
    address = page_path(quote(request.path[1:], "/%"), query)
    if request.method == "POST":
        address = g.get("back", request.form.get("back", ""))
    frame = Frame(
        reader=token.name if token and not token.public else "",
        roles=token.roles if token else (),
        may_sign_in=bool(token and token.public),
        may_sign_out=g.get("has_session", False),
        may_decide=bool(caller) and may_call(token, "GateService/Acknowledge", repository),
        repositories=g.get("repositories", ()),
        branches=g.choices.branches if "choices" in g else (),
        machines=g.choices.machines if "choices" in g else (),
        switches=() if "failure" in g else g.get("switches", ()),
        notices=list(map(str, get_flashed_messages())),
        address=address,
        csrf_token=generate_csrf,
    )
    root = "../" * (request.path.count("/") - 1) or "./"
    return Site(root, repository, g.get("branch", ""), g.get("machine", ""), query, frame)
