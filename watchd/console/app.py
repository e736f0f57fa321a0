"""The routes put together behind the gate."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from watchd import __version__
from watchd.child import Orders
from watchd.errors import Damaged, Missing, WatchdError
from watchd.store.database import explain

from . import forgetting, live, metrics, people, sessions, visits
from .accounts import Accounts
from .gate import Gate

__all__ = ["create_app"]

_STATIC = Path(__file__).parent / "static"


def _refuse(_request: Request, error: Exception) -> Response:
    """One line, as on the command line. The input is never echoed: it may be a password."""
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        key = ".".join(str(part) for part in first["loc"][1:])
        detail = f"{key or 'the body'}: {first['msg'].removeprefix('Value error, ')}"
        return JSONResponse({"detail": detail.encode(errors="replace").decode()}, 422)
    if isinstance(error, WatchdError):
        status = 404 if isinstance(error, Missing) else 503 if isinstance(error, Damaged) else 400
        return JSONResponse({"detail": str(error)}, status)
    return JSONResponse({"detail": explain(error)}, 503)


def create_app(orders: Callable[[], Orders]) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        following = asyncio.create_task(app.state.bell.follow(orders().state))
        yield
        following.cancel()

    app = FastAPI(
        title="watchd",
        version=__version__,
        openapi_url="/api/openapi.json",
        docs_url=None,  # FastAPI's pages load from the internet
        redoc_url=None,
        lifespan=lifespan,
        dependencies=[Depends(HTTPBearer(auto_error=False))],  # for the description; see Gate
    )
    app.state.orders, app.state.bell, app.state.attempts = orders, live.Bell(), sessions.Attempts()
    for module in (live, visits, people, forgetting, sessions):
        app.include_router(module.router, prefix="/api")
    app.include_router(metrics.router)
    app.add_route("/", lambda _request: FileResponse(_STATIC / "index.html"))
    app.mount("/static", StaticFiles(directory=_STATIC))
    for kind in (WatchdError, RequestValidationError, sqlite3.DatabaseError):
        app.add_exception_handler(kind, _refuse)
    app.add_middleware(Gate, console=orders().config.console, accounts=Accounts(orders().state))
    return app
