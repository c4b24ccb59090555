"""An OIDC issuer on loopback, which also hands out tokens as GitHub does to a job."""

import json
import time
import uuid
from urllib.parse import parse_qs, urlsplit

import jwt
import trustme
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.loopback import LoopbackServer, QuietHandler

AUDIENCE = "https://127.0.0.1"


def new_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


class LocalIssuer(LoopbackServer):
    """Every path under `url` is an issuer with the same `keys`. `asked` has the path of each request."""

    def __init__(self, ca_file):
        authority = trustme.CA()
        authority.cert_pem.write_to_path(ca_file)
        super().__init__(_Handler, authority.issue_cert("127.0.0.1", "localhost"))
        self.variables = {"SSL_CERT_FILE": str(ca_file), "no_proxy": "127.0.0.1,localhost"}
        self.keys_url = f"{self.url}/keys"
        self.keys = {"first": new_key()}
        self.is_down = False
        self.asked = []
        self.jobs = {}

    def sign(self, claims, key_id="first", key=None, algorithm="RS256"):
        now = int(time.time())
        usual = {"iss": self.url, "aud": AUDIENCE, "iat": now, "nbf": now - 5, "exp": now + 300}
        stated = {name: value for name, value in (usual | claims).items() if value is not None}
        key = None if algorithm == "none" else key or self.keys[key_id]
        return jwt.encode(stated, key, algorithm, {"kid": key_id})

    def variables_of_job(self, claims):
        """What GitHub gives a job that has `id-token: write`."""
        self.jobs[f"Bearer {(token := uuid.uuid4().hex)}"] = claims
        return {
            "ACTIONS_ID_TOKEN_REQUEST_URL": f"{self.url}/token?api-version=2.0",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN": token,
        }

    def answer(self, address, authorization):
        if address.path.endswith("/.well-known/openid-configuration"):
            return {"jwks_uri": self.keys_url}
        if address.path == "/keys":
            return {
                "keys": [
                    jwt.algorithms.RSAAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": name}
                    for name, key in self.keys.items()
                ]
            }
        (audience,) = parse_qs(address.query)["audience"]
        return {"value": self.sign(self.jobs[authorization] | {"aud": audience})}


class _Handler(QuietHandler):
    def do_GET(self):
        self.server.asked.append((address := urlsplit(self.path)).path)
        body = json.dumps(self.server.answer(address, self.headers["Authorization"])).encode()
        self.reply(503 if self.server.is_down else 200, body)
