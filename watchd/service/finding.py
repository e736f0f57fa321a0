"""What each check of `watchd doctor` gives."""

from typing import Literal, NamedTuple

__all__ = ["Finding", "Verdict", "from_line"]

Verdict = Literal["ok", "warn", "FAIL"]


class Finding(NamedTuple):
    verdict: Verdict
    subject: str
    text: str
    remedy: str | None = None


def from_line(verdict: Verdict, subject: str, line: str) -> Finding:
    """From "cause: remedy", as the status words its troubles."""
    cause, _, remedy = line.rpartition(": ")
    return Finding(verdict, subject, cause, remedy) if cause else Finding(verdict, subject, line)
