"""The pages, their files, and the health check. Nothing on a page comes from anywhere else."""

import base64
import hashlib
import re
from functools import cache
from pathlib import Path

from sojourn import __version__
from sojourn.errors import NotFound
from sojourn.web.http import Request, Response
from sojourn.web.router import route

_STATIC = Path(__file__).with_name("static")
_TYPES = {".css": "text/css", ".js": "text/javascript"}


class Pages:
    @route("GET", "/health")
    def health(self, request: Request) -> Response:
        """Whether the service is up."""
        return Response.json({"status": "ok", "version": __version__})

    @route("GET", "/")
    def start(self, request: Request) -> Response:
        return _page("sandboxes", root="./")

    @route("GET", "/chat")
    def chat(self, request: Request) -> Response:
        return _page("chat", root="./", styles=("style", "chat"))

    @route("GET", "/view/{id}")
    def viewer(self, request: Request, id: str) -> Response:
        """The same page for every sandbox. Its token is in the fragment, which browsers do not send."""
        return _page("sandboxes", root="../")

    @route("GET", "/static/{name}")
    def static(self, request: Request, name: str) -> Response:
        if name not in (known := _files()):
            raise NotFound("There is no such file.", "Reload the page.")
        content = known[name].read_bytes()
        headers = {"cache-control": "no-cache", "etag": f'"{hashlib.sha256(content).hexdigest()[:16]}"'}
        if request.headers.get("if-none-match") == headers["etag"]:
            return Response(304, b"", headers)
        return Response(200, content, {**headers, "content-type": f"{_TYPES[known[name].suffix]}; charset=utf-8"})


@cache
def _files() -> dict[str, Path]:
    """By name alone: the folders only keep order, and a script imports any other as "./name.js"."""
    return {path.name: path for path in _STATIC.rglob("*") if path.suffix in _TYPES}


def _page(name: str, root: str, styles: tuple[str, ...] = ("style",)) -> Response:
    """Addresses are relative, so that the pages also work under a base path."""
    links = "".join(f'<link rel="stylesheet" href="{root}static/{style}.css" />' for style in styles)
    shell = (_STATIC / "shell.html").read_text("utf-8")
    page = shell.replace("{root}", root).replace("{page}", name).replace("{styles}", links)
    [import_map] = re.findall(r'<script type="importmap">(.*?)</script>', page)
    digest = base64.b64encode(hashlib.sha256(import_map.encode()).digest()).decode()
    headers = {
        "content-type": "text/html; charset=utf-8",
        "content-security-policy": (
            f"default-src 'none'; script-src 'self' 'sha256-{digest}'; style-src 'self'; connect-src 'self'; "
            "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
        ),
        "referrer-policy": "no-referrer",
    }
    return Response(200, page.encode(), headers)
