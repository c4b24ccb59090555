"""Sends mail through the server that the operator names in BENCHGATE_MAIL_URL."""

import os
import smtplib
import ssl
from contextlib import suppress
from email.message import EmailMessage
from email.utils import formataddr, formatdate, parseaddr
from urllib.parse import parse_qsl, unquote, urlsplit

from benchgate.errors import InvalidInput

MAIL_URL = "BENCHGATE_MAIL_URL"

_MODES = {"mailto": "insecure", "mailtos": "starttls"}
_PORTS = {"insecure": 25, "starttls": 587, "ssl": 465}


class MailServer:
    def __init__(self) -> None:
        """Reads the variable. An error does not quote it, since it holds a password."""
        if not os.environ.get(MAIL_URL):
            raise InvalidInput(f"there is no mail server; the operator names one in {MAIL_URL}")
        with suppress(KeyError, ValueError):
            url = urlsplit(os.environ[MAIL_URL])
            options = dict(parse_qsl(url.query.replace("+", "%2B")))  # an address may have a plus sign
            self._mode, self._sender = options.pop("mode", _MODES[url.scheme]), options.pop("from")
            if name := options.pop("name", ""):
                self._sender = formataddr((name, parseaddr(self._sender)[1]))
            self._host, self._port = options.pop("smtp", url.hostname or ""), url.port or _PORTS[self._mode]
            self._user = options.pop("user", unquote(url.username or ""))
            self._password = options.pop("pass", unquote(url.password or ""))
            if self._host and self._mode in _PORTS and not options:
                return
        raise InvalidInput(
            f"{MAIL_URL} is not of the form mailtos://USER:PASSWORD@HOST:PORT?from=ADDRESS; "
            "its other options are mode, name, smtp, user and pass"
        )

    def send(self, recipient: str, subject: str, body: str, event_id: str, timeout: float) -> None:
        message, domain = EmailMessage(), parseaddr(self._sender)[1].rpartition("@")[2]
        message["From"], message["To"], message["Subject"] = self._sender, recipient, subject
        message["Date"], message["Message-ID"] = formatdate(), f"<{event_id}@{domain}>"
        message["X-Benchgate-Event"] = event_id
        message.set_content(body, cte="quoted-printable")
        tls = ssl.create_default_context()  # smtplib's own would accept any certificate
        connection = (
            smtplib.SMTP_SSL(self._host, self._port, timeout=timeout, context=tls)
            if self._mode == "ssl"
            else smtplib.SMTP(self._host, self._port, timeout=timeout)
        )
        with connection:
            if self._mode == "starttls":
                connection.starttls(context=tls)
            if self._password:
                connection.login(self._user, self._password)
            connection.send_message(message, to_addrs=[recipient])
