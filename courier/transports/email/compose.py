"""A notification as a mail. The same notification always gets the same Date and Message-ID."""

import email.policy
import functools
from email.header import Header
from email.message import EmailMessage
from email.utils import formatdate, parseaddr

import jinja2

from courier.model.notifications import Attachment, Notification

_POLICY = email.policy.SMTP.clone(cte_type="7bit", refold_source="none")


def compose(notification: Notification, sender: str, key: str) -> bytes:
    mail = EmailMessage(_POLICY)
    mail["From"] = sender
    mail["To"] = notification.target
    mail.set_raw("Subject", _subject(notification.title))
    mail["Date"] = formatdate(notification.written, usegmt=True)
    domain = parseaddr(sender)[1].rpartition("@")[2].encode("idna").decode()
    mail.set_raw("Message-ID", f"<{key}@{domain}>")
    mail["Auto-Submitted"] = "auto-generated"  # so that no out-of-office reply comes back
    mail.set_content(f"{notification.title}\n\n{notification.body}")
    mail.add_alternative(_template().render(n=notification), subtype="html")
    for attachment in notification.attachments:
        _attach(mail, attachment)
    return mail.as_bytes()


def _subject(title: str) -> str:
    """Set the usual way, a title that looks like `=?utf-8?…?=` would be decoded."""
    charset = "us-ascii" if title.isascii() and "=?" not in title else "utf-8"
    return Header(title, charset, header_name="Subject").encode()


def _attach(mail: EmailMessage, attachment: Attachment) -> None:
    media_type, *settings = (piece.strip() for piece in attachment.content_type.split(";"))
    maintype, subtype = media_type.lower().split("/")
    if maintype in ("multipart", "message"):  # those may not be base64, which keeps bytes intact
        maintype, subtype = "application", "octet-stream"
    mail.add_attachment(
        attachment.path.read_bytes(),
        maintype=maintype,
        subtype=subtype,
        filename=attachment.filename.replace("=?", "=_"),
        params=dict(setting.replace('"', "").split("=", 1) for setting in settings),
    )


@functools.cache
def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader(__package__, "")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    return environment.get_template("notification.html")
