"""Serving reports on loopback, since browsers refuse a link from a page to a file. Nothing else is served."""

import re
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote, urlsplit

from studyline.orchestration.workspace import Workspace

_REPORT = re.compile(r"/([\w-]+/report|\.variants/[\w-]+/report-\w+)/index\.html", re.ASCII)


def report_server(workspace: Workspace, port: int) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            path = unquote(urlsplit(self.path).path)
            file = workspace.data / path.lstrip("/")
            # A page from elsewhere could point its own name at this address.
            if self.headers.get("Host", "").partition(":")[0] not in ("127.0.0.1", "localhost"):
                self.send_error(HTTPStatus.FORBIDDEN)
            elif not (_REPORT.fullmatch(path) and not path.startswith("/raw/") and file.is_file()):
                self.send_error(HTTPStatus.NOT_FOUND, explain="There is no such report. Run its pipeline again")
            else:
                self.send_response(HTTPStatus.OK)
                self.send_header("Content-Type", "text/html; charset=utf-8")
                self.send_header("Cache-Control", "no-store")
                self.end_headers()
                self.wfile.write(file.read_bytes())

        def log_message(self, format: str, *args: Any) -> None:
            pass

    return ThreadingHTTPServer(("127.0.0.1", port), Handler)
