"""All pages in one application, for the server and for a static site."""

from flask import Flask

from benchgate_gate.web.checks import checks
from benchgate_gate.web.deciding import deciding
from benchgate_gate.web.finding import finding
from benchgate_gate.web.histories import histories
from benchgate_gate.web.routes import routes


def pages_app() -> Flask:
    app = Flask(__name__, static_folder=None)
    for blueprint in (routes, histories, checks, finding, deciding):
        app.register_blueprint(blueprint)
    return app
