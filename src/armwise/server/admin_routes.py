"""The routes that need the admin key."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, StreamingResponse

from armwise.live.experiment import Experiment
from armwise.results import as_html
from armwise.server import fields as reading
from armwise.server.dashboard import Dashboard
from armwise.server.keys import Key
from armwise.server.replies import PRIVATE, reply
from armwise.server.uploads import uploaded


def admin_routes(experiment: Experiment, key: Key) -> APIRouter:
    """FastAPI runs each plain function in a thread, so none of them holds up participants."""
    router, dashboard = APIRouter(), Dashboard(experiment)

    async def admitted(request: Request) -> dict[str, Any]:
        fields = await reading.read_fields(request)
        key.require(request, fields)
        return fields

    admin = Depends(admitted)

    @router.get("/")
    def page(request: Request) -> Response:
        fields = reading.query_fields(request)
        # A browser without the key gets a page that asks for it, and nothing about the study.
        if "text/html" in request.headers.get("accept", "") and not key.opens(request, fields):
            return dashboard.page(signed_in=False)
        key.require(request, fields)
        return dashboard.page(signed_in=True)

    @router.get("/panel", dependencies=[admin])
    def panel() -> Response:
        return HTMLResponse(dashboard.panel(), headers=PRIVATE)

    @router.get("/status", dependencies=[admin])
    def status() -> Response:
        return reply(experiment.status().to_dict())

    @router.get("/export.csv", dependencies=[admin])
    def export() -> Response:
        from armwise.live.exporting import log_csv

        return _download("log.csv", log_csv(experiment.journal.store))

    @router.get("/events.csv", dependencies=[admin])
    def events() -> Response:
        from armwise.live.exporting import trail_csv

        return _download("events.csv", trail_csv(experiment.journal.store))

    @router.post("/correct")
    def correct(fields: Annotated[Any, admin]) -> Response:
        names = ("participant", "outcome", "reason")
        return reply(experiment.correct(*map(fields.get, names)).to_dict())

    @router.post("/withdraw")
    def withdraw(fields: Annotated[Any, admin]) -> Response:
        return reply(experiment.withdraw(fields.get("participant"), fields.get("reason")).to_dict())

    def switch(action: Callable[[], None]) -> Callable[[], Response]:
        def route() -> Response:
            action()
            return reply({"state": experiment.status().state})

        return route

    router.post("/pause", dependencies=[admin])(switch(experiment.pause))
    router.post("/resume", dependencies=[admin])(switch(experiment.resume))
    router.post("/close", dependencies=[admin])(switch(experiment.close_study))

    @router.post("/import")
    async def import_(request: Request) -> Response:
        key.require(request, reading.query_fields(request))  # before so large a body is read
        async with uploaded(request) as file:
            imported = await run_in_threadpool(experiment.import_outcomes, file)
        if "text/html" in request.headers.get("accept", ""):
            return HTMLResponse(as_html([*imported.blocks(), *imported.notices()]), headers=PRIVATE)
        return reply(imported.to_dict())

    return router


def _download(name: str, chunks: Iterator[str]) -> Response:
    headers = PRIVATE | {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(chunks, media_type="text/csv", headers=headers)
