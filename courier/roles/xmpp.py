"""A session of the `xmpp` toolset. Nothing is pushed to it: its agent polls or waits."""

from collections.abc import Callable

from courier.log import log
from courier.post.desk import Desk
from courier.roles.holder import holder_duties
from courier.roles.session import candidacy, run_session
from courier.serving.stdio import Stdio
from courier.toolsets.xmpp import XmppTools


async def run(desk: Desk, stop: Callable[[], None]) -> None:
    settings = desk.office.settings
    if settings.current.xmpp is None:
        log.error("no xmpp", reason=settings.fault or settings.current.missing_xmpp)
    stdio = Stdio(XmppTools(desk).toolset(), stop)
    duties = {
        "candidacy": lambda: candidacy(desk, stdio),
        "records": desk.inbox.keep_records,
        "failures": desk.outbox.report_failures,
        **holder_duties(desk.office),
    }
    del duties["telegram"]  # it could not read those messages
    await run_session(desk, stdio, duties)
