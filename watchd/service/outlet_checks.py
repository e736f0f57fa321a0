"""`watchd doctor` on the broker, the webhooks and their filters."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from watchd.config import Config, Webhook
from watchd.integrations import filters
from watchd.integrations.failures import explain
from watchd.integrations.probe import probe
from watchd.store.database import Store

from .finding import Finding, from_line

__all__ = ["check_filters", "check_outlets"]


def check_filters(config: Config, store: Store) -> Iterator[Finding]:
    for name, outlet in config.outlets.items():
        if isinstance(outlet, Webhook):
            for problem in filters.problems(outlet, config, store):
                yield from_line("FAIL", name, problem)


def check_outlets(config: Config, send: bool) -> Iterator[Finding]:
    with ThreadPoolExecutor() as pool:  # a silent one takes its whole timeout
        probes = {name: pool.submit(probe, outlet, send) for name, outlet in config.outlets.items()}
        for name, future in probes.items():
            try:
                outcome = future.result()
            except Exception as error:
                failure = explain(error)
                yield Finding("FAIL", name, failure.cause, failure.remedy)
            else:
                yield Finding("ok", name, outcome.text)
                yield from (from_line("warn", name, line) for line in outcome.shortcomings)
