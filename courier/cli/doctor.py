"""`courier doctor`"""

import json
import sys
from collections.abc import AsyncIterator
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from courier.cli.common import Options, with_options
from courier.doctor.finding import Finding
from courier.model.secrets import redact

if TYPE_CHECKING:
    from courier.post.office import Office

_COLOURS = {"ok": "green", "off": "bright_black", "warning": "yellow", "failed": "red"}
_INDENT = " " * 26


@click.command()
@click.option("--round-trip", is_flag=True, help="Also prove the path: phone, tap, agent.")
@click.option("--session", metavar="NAME", help="The agent for --round-trip, if several run.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=120,
    show_default=True,
    help="Seconds for each step of --round-trip.",
)
@click.option("--json", "as_json", is_flag=True, help="Print it as JSON.")
@with_options
def doctor(
    options: Options, round_trip: bool, session: str | None, timeout: float, as_json: bool
) -> None:
    """Check the whole set-up, and say how to fix each fault. Exits 1 if a check failed.

    \b
    Example:
      courier doctor --round-trip
    """
    findings: list[Finding] = []

    def report(finding: Finding) -> None:
        findings.append(finding)
        if not as_json:
            click.echo(redact(_shown(finding)))

    async def examine(office: "Office") -> None:
        async for finding in _checks(office):
            report(finding)
        if round_trip and any((f.check, f.status) == ("ledger", "ok") for f in findings):
            from courier.doctor.round_trip import round_trip as prove

            await prove(office, session, timeout, report)

    options.run(examine)
    healthy = all(finding.status != "failed" for finding in findings)
    if as_json:
        checks = [asdict(finding) for finding in findings]
        click.echo(
            redact(json.dumps({"ok": healthy, "checks": checks}, indent=2, ensure_ascii=False))
        )
    sys.exit(0 if healthy else 1)


async def _checks(office: "Office") -> AsyncIterator[Finding]:
    from courier.doctor import machine, services

    ledger = [finding async for finding in machine.ledger(office)]
    for finding in (*machine.settings(office), *machine.modes(office), *ledger):
        yield finding
    if not office.settings.fault:
        async for finding in services.telegram(office):
            yield finding
        yield await services.xmpp(office)
        async for finding in services.smtp(office):
            yield finding
    if ledger[0].status == "ok":
        holders = [services.holder(office, account) for account in office.settings.current.accounts]
        for finding in (*holders, *machine.sessions_and_relays(office)):
            yield finding
    yield await machine.desktop()
    for finding in machine.clients():
        yield finding


def _shown(finding: Finding) -> str:
    status = click.style(f"{finding.status:8}", fg=_COLOURS[finding.status])
    lines = finding.detail.splitlines()
    if finding.remedy and finding.status in ("warning", "failed"):
        lines.append(click.style(f"→ {finding.remedy}", bold=True))
    return f"{status}{finding.check:18}" + f"\n{_INDENT}".join(lines)
