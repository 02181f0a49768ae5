"""Serves the console's files. They hold no data, so they need no key."""

from functools import partial
from importlib.metadata import distribution
from pathlib import Path

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route
from starlette.staticfiles import StaticFiles

_STATIC = Path(__file__).with_name("static")
_EMPTY_STYLE = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
"""Plotly adds an empty style element, and then its rules one by one."""
_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' {_EMPTY_STYLE}; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # or an upgrade would mix old modules with new
}


def console_routes() -> list[Route]:
    """One route per file, so that no part of a request ever becomes part of a file's name."""
    plotly = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    files = {
        "/console": _STATIC / "index.html",
        "/console/plotly.min.js": Path(str(plotly)),
        **{
            f"/console/{file.relative_to(_STATIC)}": file
            for file in _STATIC.rglob("*")
            if file.suffix in (".js", ".css", ".svg")
        },
    }
    routes = [Route(path, partial(_send, file), name=path) for path, file in files.items()]
    return [*routes, Route("/console/", lambda _: RedirectResponse("../console"))]


async def _send(file: Path, request: Request) -> Response:
    reply = StaticFiles().file_response(file, file.stat(), request.scope)
    reply.headers.update(_HEADERS)
    return reply
