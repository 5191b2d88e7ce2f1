"""Running the checks in order, and printing what they find."""

import asyncio
from collections.abc import AsyncIterator

from surefoot.cli.doctor.environment import check_environment
from surefoot.cli.doctor.finding import Finding
from surefoot.cli.output import one_line, write
from surefoot.environment.redaction import redact


def examine() -> bool:
    """Run every check, and return whether all of them passed."""
    return asyncio.run(_examine())


async def _examine() -> bool:
    findings = await _report("environment", check_environment())
    from surefoot.cli.doctor.live import check_model, check_tool_loop  # needs .env loaded

    for name, check in (("model", check_model), ("tool loop", check_tool_loop)):
        if any(finding.blocks for finding in findings):
            write(f"{'skipped':<9}{name}")
        else:
            findings += await _report(name, check())
    return not any(finding.code for finding in findings)


async def _report(name: str, check: AsyncIterator[Finding]) -> list[Finding]:
    findings = []
    async for finding in check:
        text = one_line(redact(finding.text))
        if finding.code:
            write(f"{'failed':<9}{name:<13}{finding.code}: {text}", "red")
        elif finding.warning:
            write(f"{'warning':<9}{name:<13}{text}", "yellow")
        else:
            write(f"{'ok':<9}{name:<13}{text}")
        findings.append(finding)
    return findings
