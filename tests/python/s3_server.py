"""moto's S3 on loopback. It logs each request to a file, and misbehaves for some names.

A listing of the bucket `denied` is refused, and so is the second page of one of `torn`. The first
download of a capture with `stall` in its key never ends, nor does the first upload of a
`stuck/op_profile.json`. Nothing can be written below `sealed/`. Requests that are named by their
method and path in the file LOG.denied are refused.
"""

import logging
import sys
import threading
from pathlib import Path

from moto.server import create_backend_app
from werkzeug.serving import make_server

DENIED = b"<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>"
s3 = create_backend_app("s3")
stalled = set()


def serve(request, respond):
    method, path, query = (request[key] for key in ("REQUEST_METHOD", "PATH_INFO", "QUERY_STRING"))
    with Path(sys.argv[2]).open("a") as log:
        print(method, path, query, file=log)
    denied = Path(f"{sys.argv[2]}.denied")
    if (
        (denied.exists() and f"{method} {path}".startswith(denied.read_text()))
        or (path.startswith("/denied") and "list-type" in query)
        or (path.startswith("/torn") and "continuation-token" in query)
        or (method == "PUT" and "/sealed/" in path and path.startswith("/out"))
    ):
        request["wsgi.input"].read(int(request.get("CONTENT_LENGTH") or 0))
        respond("403 Forbidden", [("Content-Type", "application/xml")])
        return [DENIED]
    stalls = {"GET": "stall" in path and path.endswith(".pb"), "PUT": "stuck/op_profile" in path}
    if stalls.get(method) and path not in stalled:
        stalled.add(path)
        print("stalled", flush=True)
        threading.Event().wait()
    return s3(request, respond)


logging.getLogger("werkzeug").setLevel(logging.ERROR)
server = make_server("127.0.0.1", int(sys.argv[1]), serve, threaded=True)
print("serving", flush=True)
server.serve_forever()
