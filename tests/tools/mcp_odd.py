"""An MCP server on stdio that uses what the protocol allows and the adapter does not expect."""

import os

import anyio
from mcp import McpError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

server = Server("odd")
ARGUMENTS = {name: {"type": "string"} for name in ("config", "runtime", "self", "run_manager")}


@server.list_tools()
async def list_tools():
    schemas = dict.fromkeys(("files.read", "files_read", "media", "refuse", "hang"), ARGUMENTS)
    schemas["broken"] = {"x": {"$ref": "#/definitions/Missing"}}
    return [
        types.Tool(
            name=name,
            inputSchema={"type": "object", "properties": properties},
            annotations={"readOnlyHint": True},
        )
        for name, properties in schemas.items()
    ]


async def call_tool(request):
    name, arguments = request.params.name, request.params.arguments
    if name == "refuse":
        raise McpError(types.ErrorData(code=-32000, message="The invoice is already paid"))
    if name == "hang":
        await anyio.Path(arguments["config"]).write_text(str(os.getpid()))
        await anyio.sleep_forever()
    if name == "media":
        link = types.ResourceLink(type="resource_link", name="report", uri="file:///report.pdf")
        sound = types.AudioContent(type="audio", data="AAAA", mimeType="audio/wav")
        return types.ServerResult(types.CallToolResult(content=[link, sound]))
    echo = {"tool": name, **arguments}
    return types.ServerResult(types.CallToolResult(content=[], structuredContent=echo))


async def main():
    server.request_handlers[types.CallToolRequest] = call_tool
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


anyio.run(main)
