"""An MCP server with only the 2026-07-28 revision. As a script it serves stdio.

Its refusals have the codes and statuses that version 2.4 of the Python SDK gives.
"""

import json
import os
import sys
import threading
from base64 import b64decode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PREFIX = "io.modelcontextprotocol/"
ARGUMENTS = {"text": {"type": "string", "x-mcp-header": "Text"}}
PAGES = {None: (["echo", "numbers"], "2"), "2": (["later", "ask", "die"], None)}


def error(code, message, **data):
    return {"error": {"code": code, "message": message, "data": data or None}}


def result(**fields):
    return {"result": {"resultType": "complete", **fields}}


def text(words):
    return result(content=[{"type": "text", "text": words}])


def reply_to(method, params, revision, headers=None):
    """Return the reply's result or error, or `None` to hang up."""
    meta = params.get("_meta", {})
    asked = meta.get(f"{PREFIX}protocolVersion")
    if headers is not None and not asked:
        return error(-32602, "The request has no _meta.")
    if headers is not None and not headers_match(headers, method, params, asked):
        return error(-32020, "A header differs from the body.")
    if asked != revision or f"{PREFIX}clientCapabilities" not in meta:
        return error(-32022, "That revision is not served.", supported=[revision])
    if method == "server/discover":
        return result(supportedVersions=[revision], capabilities={"tools": {}})
    if method == "tools/list":
        names, cursor = PAGES[params.get("cursor")]
        schema = {"type": "object", "properties": ARGUMENTS}
        return result(tools=[{"name": n, "inputSchema": schema} for n in names], nextCursor=cursor)
    match params["name"]:
        case "echo":
            return text(params["arguments"]["text"])
        case "numbers":
            return result(content=[], structuredContent=[1, 2])
        case "later" if params.get("requestState") == "half":
            return text("finished")
        case "later":
            return result(resultType="input_required", requestState="half")
        case "ask":
            question = {"method": "elicitation/create"}
            return result(resultType="input_required", inputRequests={"name": question})
    return None


def headers_match(headers, method, params, revision):
    def decoded(value):
        return b64decode(value[9:-2]).decode() if value and value[:9] == "=?base64?" else value

    expected = {
        "MCP-Protocol-Version": revision,
        "Mcp-Method": method,
        "Mcp-Name": params.get("name"),
        "Mcp-Param-Text": params.get("arguments", {}).get("text"),
    }
    return all(decoded(headers[name]) == value for name, value in expected.items())


def framed(request, reply):
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}, ensure_ascii=False)


class Handler(BaseHTTPRequestHandler):
    """Streams the replies to calls, and sends the others as JSON."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/mcp":
            return self.send(307, "", Location="/mcp")
        if self.headers["X-Team"] != "blue":
            return self.send(401, "")
        reply = reply_to(request["method"], request["params"], self.server.revision, self.headers)
        if request["method"] != "tools/call":
            return self.send(400 if "error" in reply else 200, framed(request, reply))
        progress = json.dumps({"jsonrpc": "2.0", "method": "notifications/progress"})
        events = [progress, *([framed(request, reply)] if reply else [])]
        body = "".join(f": ping\r\n\r\nevent: message\r\ndata: {e}\r\n\r\n" for e in events)
        return self.send(200, body, "text/event-stream")

    def send(self, status, body, kind="application/json", **headers):
        self.send_response(status)
        for name, value in {"Content-Type": kind, **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving(transport, revision="2026-07-28"):
    """Yield the server's entry for an MCP file."""
    if transport == "stdio":
        yield {"command": sys.executable, "args": ["-X", "utf8", __file__, revision]}
        return
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.revision = revision
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}/mcp/"
            yield {"url": url, "headers": {"X-Team": "blue"}}
        finally:
            server.shutdown()


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if not (reply := reply_to(request["method"], request["params"], sys.argv[1])):
            os._exit(1)
        print(framed(request, reply), flush=True)
