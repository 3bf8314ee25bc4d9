"""A desktop of the test's own: a real dunst on a private D-Bus, under Xvfb."""

import contextlib
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import anyio
import pytest

from tests.support.programs import require

NOTIFICATIONS = "org.freedesktop.Notifications"

# No service folders: nothing starts on this bus unless a test starts it.
BUS_SETTINGS = """\
<busconfig>
  <type>session</type>
  <listen>{address}</listen>
  <policy context="default">
    <allow send_destination="*"/> <allow receive_sender="*"/> <allow own="*"/>
  </policy>
</busconfig>
"""

DUNST_SETTINGS = """\
[global]
markup = full
format = "%s|%b"
history_length = 0
stack_duplicates = false

# dunst's history does not tell the urgency, but it tells the category.
[low]
msg_urgency = low
set_category = low
[normal]
msg_urgency = normal
set_category = normal
[critical]
msg_urgency = critical
set_category = critical
"""


class PrivateDesktop:
    """`folder` stands for $XDG_RUNTIME_DIR, and `address` for $DBUS_SESSION_BUS_ADDRESS."""

    def __init__(self, folder):
        self.folder = folder
        self.address = f"unix:path={folder}/bus"
        self.bus = self.screen = self.dunst = None
        self._dbus_daemon = require("dbus-daemon", "dbus")
        self._xvfb = require("Xvfb", "xvfb")
        self._dunst = require("dunst", "dunst")

    def start_bus(self):
        settings = self.folder / "bus.conf"
        settings.write_text(BUS_SETTINGS.format(address=self.address))
        self.bus = self._start(self._dbus_daemon, f"--config-file={settings}", "--print-address")
        assert self.bus.stdout.readline(), "dbus-daemon did not start"

    async def start_dunst(self):
        if self.screen is None:
            self.screen = self._start(self._xvfb, "-displayfd", "1", "-noreset", "-nolisten", "tcp")
            self._display = ":" + self.screen.stdout.readline().strip()
        settings = self.folder / "dunstrc"
        settings.write_text(DUNST_SETTINGS)
        self.dunst = self._start(self._dunst, "-config", settings, DISPLAY=self._display)
        with anyio.fail_after(30):
            while NOTIFICATIONS not in await self._names():
                assert self.dunst.poll() is None, "dunst did not start"
                await anyio.sleep(0.02)

    async def start(self):
        self.start_bus()
        await self.start_dunst()

    def stop(self, process):
        if process is not None:
            process.send_signal(signal.SIGCONT)
            process.terminate()
            process.wait()
            process.stdout.close()

    async def shown(self):
        """Every notification so far, oldest first, with dunst's own fields."""
        dunst = (NOTIFICATIONS, "/org/freedesktop/Notifications", "org.dunstproject.cmd0")
        await self._call(*dunst, "NotificationCloseAll")
        (history,) = await self._call(*dunst, "NotificationListHistory")
        entries = [{key: field.value for key, field in entry.items()} for entry in history]
        return sorted(entries, key=lambda entry: entry["id"])

    async def connections(self):
        """How many programs are on the bus, besides the one that asks."""
        return sum(name.startswith(":") for name in await self._names()) - 1

    async def _names(self):
        bus = "org.freedesktop.DBus"
        (names,) = await self._call(bus, "/org/freedesktop/DBus", bus, "ListNames")
        return names

    async def _call(self, destination, path, interface, member):
        # Imported late, because it is installed only on Linux.
        from dbus_fast import Message
        from dbus_fast.aio import MessageBus

        bus = await MessageBus(self.address).connect()
        try:
            reply = await bus.call(Message(destination, path, interface, member))
        finally:
            bus.disconnect()
            await bus.wait_for_disconnect()
        assert reply.error_name is None, reply.body
        return reply.body

    def _start(self, *command, **variables):
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "LANG": "C.UTF-8",
            "XDG_RUNTIME_DIR": str(self.folder),
            "DBUS_SESSION_BUS_ADDRESS": self.address,
            **variables,
        }
        return subprocess.Popen(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
        )


@contextlib.contextmanager
def private_desktop():
    """A desktop on which nothing runs yet. Whatever the test starts on it ends with the block."""
    if os.uname().sysname != "Linux":
        pytest.skip("Courier uses D-Bus only on Linux")
    # Not pytest's tmp_path, which can be too long for a socket's name.
    with tempfile.TemporaryDirectory(prefix="desktop-") as folder:
        desktop = PrivateDesktop(Path(folder))
        try:
            yield desktop
        finally:
            for process in (desktop.dunst, desktop.screen, desktop.bus):
                desktop.stop(process)
