"""A session of the `notify` toolset."""

from collections.abc import Callable

from courier.config.directory import read_directory
from courier.model.addresses import has_people
from courier.post.desk import Desk
from courier.roles.channels import channel_duties
from courier.roles.holder import holder_duties
from courier.roles.session import run_session
from courier.serving.stdio import Stdio
from courier.toolsets.notify import NotifyTools


async def run(desk: Desk, stop: Callable[[], None]) -> None:
    office = desk.office
    directory = read_directory(office.settings.strictly())
    duties = dict(channel_duties(office, directory))
    if any(has_people(channel.account) for channel in directory.channels.values()):
        duties |= holder_duties(office)  # or nobody might be there to send
    await run_session(desk, Stdio(NotifyTools(office, directory).toolset(), stop), duties)
