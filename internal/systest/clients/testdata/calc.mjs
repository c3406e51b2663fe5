// An MCP server on stdio. Its tool add succeeds, and its tool boom fails.
import { createInterface } from "node:readline";

const inputSchema = { type: "object", properties: { a: { type: "number" }, b: { type: "number" } } };
const says = (text) => [{ type: "text", text }];

function resultOf(method, params) {
  switch (method) {
    case "initialize":
      return { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "calc", version: "1" } };
    case "ping":
      return {};
    case "tools/list":
      return { tools: ["add", "boom"].map((name) => ({ name, description: name, inputSchema })) };
    case "tools/call":
      if (params.name === "boom") return { content: says("boom"), isError: true };
      return { content: says(`The sum is ${params.arguments.a + params.arguments.b}.`) };
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const result = resultOf(method, params);
  const error = result ? undefined : { code: -32601, message: "no such method" };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, result, error }));
}
