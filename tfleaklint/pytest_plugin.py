"""`pytest --tfleaklint` fails a test whose loop grows. pytest always loads this, so it imports nothing until asked."""

from __future__ import annotations

import sys
from collections.abc import Generator

import pytest

_MARK = "tfleaklint_ignore"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("tfleaklint").addoption("--tfleaklint", action="store_true", help="fail a test whose loop grows")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{_MARK}: do not watch this test under --tfleaklint")
    if config.getoption("tfleaklint"):
        config.pluginmanager.register(_Watcher(), "tfleaklint-watcher")


class _Watcher:
    def __init__(self) -> None:
        self._growth: dict[str, str] = {}

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, object, None]:
        if item.get_closest_marker(_MARK):
            yield
            return
        from tfleaklint.confirm.inside import Watch

        watch = Watch(item.name)
        report = watch.begin(sys._getframe())
        try:
            yield
        finally:
            watch.end()
        if report.findings:
            self._growth[item.nodeid] = str(report)

    # As the innermost wrapper, so that an `xfail` mark sees the failure.
    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, object, None]:
        growth = self._growth.pop(item.nodeid, None) if call.when == "call" else None
        if growth and call.excinfo is None:
            call.excinfo = pytest.CallInfo.from_call(lambda: pytest.fail(growth, pytrace=False), "call").excinfo
        yield
