"""REST routes for the Journal and Audit log tabs. They need no kernel, and see nothing outside the server's root."""

import asyncio
import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from tornado import web

from ..errors import CodeLoopError

_MAX_PAGE = 1000
_AUDIT_FILTERS = ("run", "tool", "risk", "decision")


class _Handler(APIHandler):
    """Answers a request with one method of Records."""

    # The journal holds files' contents and a revert writes them, so the rules for contents apply.
    auth_resource = "contents"

    async def call(self, method: str, *arguments: Any) -> Any:
        """Off the server's event loop, which must not wait for the database or its imports."""
        root = Path(self.serverapp.root_dir).resolve() if self.serverapp else Path.cwd()

        def work() -> Any:
            from ..commands import plain_errors
            from .records import Records

            with plain_errors():
                function: Callable[..., Any] = getattr(Records(root), method)
                return function(*arguments)

        try:
            return await asyncio.get_running_loop().run_in_executor(None, work)
        except CodeLoopError as error:
            status = 409 if error.exit_status == 1 else 400
            self.refuse(status, str(error))

    def refuse(self, status: int, message: str) -> NoReturn:
        # Not an HTTPError, whose message is a format string.
        self.set_status(status)
        raise web.Finish(json.dumps({"message": message}))

    async def reply(self, method: str, *arguments: Any) -> None:
        await self.finish(json.dumps(await self.call(method, *arguments)))

    def number(self, name: str, default: int, most: int = 2**62) -> int:
        text = self.get_query_argument(name, "") or str(default)
        if not (text.isdecimal() and len(text) < 20 and int(text) <= most):
            self.refuse(400, f"{name} must be a number from 0 to {most}.")
        return int(text)

    @functools.cached_property
    def filters(self) -> dict[str, str]:
        return {name: self.get_query_argument(name, "").lower() for name in _AUDIT_FILTERS}


class _Journal(_Handler):
    """The latest runs, with their entries."""

    @web.authenticated
    @authorized
    async def get(self) -> None:
        await self.reply("runs", self.number("limit", 30, _MAX_PAGE))


class _Diff(_Handler):
    """One entry's diff."""

    @web.authenticated
    @authorized
    async def get(self, entry: str) -> None:
        await self.reply("diff", entry)


class _Revert(_Handler):
    """Reverts an entry or a run, or replies with the question that must be answered first."""

    @web.authenticated
    @authorized
    async def post(self, name: str) -> None:
        await self.reply("revert", name, self.get_json_body() or {})


class _Audit(_Handler):
    """One page of the audit log."""

    @web.authenticated
    @authorized
    async def get(self) -> None:
        await self.reply("audit", self.number("limit", 50, _MAX_PAGE), self.number("before", 0), self.filters)


class _Chain(_Handler):
    """Whether the audit log's hash chain holds."""

    @web.authenticated
    @authorized
    async def get(self) -> None:
        await self.reply("chain")


class _Export(_Handler):
    """The audit log as a file to download."""

    @web.authenticated
    @authorized
    async def get(self, form: str) -> None:
        content_type = {"csv": "text/csv", "jsonl": "application/jsonl"}[form] + "; charset=utf-8"
        self.set_header("Content-Type", content_type)
        self.set_attachment_header(f"codeloop-audit.{form}")
        before = 0
        while before is not None:
            text, before = await self.call("export", form, before, self.filters)
            self.write(text)
            await self.flush()
        await self.finish(set_content_type=content_type)


ROUTES = {
    "journal": _Journal,
    r"journal/(\d+)": _Diff,
    r"revert/(r?\d+)": _Revert,
    "audit": _Audit,
    "audit/chain": _Chain,
    r"audit/export\.(csv|jsonl)": _Export,
}
