// Records a tool loop of the Vercel AI SDK. The model is the SDK's mock, so this needs only a deedlog server:
//
//   DEEDLOG_SERVER=http://127.0.0.1:4318 DEEDLOG_TOKEN=$(cat ana.token) npm run example
import { generateText, stepCountIs, tool, wrapLanguageModel, type LanguageModelMiddleware } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { Client, type Run } from "deedlog/client";
import { z } from "zod";

/**
 * Records each reply of the model before the tools that it asks for. `onStepFinish` would not do: it comes after those
 * tools, and the AI SDK ignores its errors.
 */
function recordModelCalls(run: Run): LanguageModelMiddleware {
  return {
    specificationVersion: "v3",
    async wrapGenerate({ doGenerate, params, model }) {
      const call = { kind: "llm_call", name: model.modelId, time: new Date() } as const;
      // The prompt holds earlier tools' outputs as they were returned, which need not be valid content.
      const input = JSON.stringify(params.prompt);
      let reply;
      try {
        reply = await doGenerate();
      } catch (error) {
        await run.add({ ...call, status: "error", content: { input, output: String(error) } });
        throw error;
      }
      const { inputTokens, outputTokens } = reply.usage;
      await run.add({
        ...call,
        status: "ok",
        attrs: {
          provider: model.provider,
          input_tokens: inputTokens.total,
          output_tokens: outputTokens.total,
          cache_read_tokens: inputTokens.cacheRead,
          cache_creation_tokens: inputTokens.cacheWrite,
        },
        content: { input, output: JSON.stringify(reply.content) },
      });
      return reply;
    },
  };
}

/** Stands in for a provider's model. It looks the order up, refunds it, and says so. */
function mockModel() {
  const usage = (input: number, output: number) => ({
    inputTokens: { total: input, noCache: input, cacheRead: undefined, cacheWrite: undefined },
    outputTokens: { total: output, text: output, reasoning: undefined },
  });
  return new MockLanguageModelV3({
    doGenerate: [
      {
        content: [{ type: "tool-call", toolCallId: "call-1", toolName: "findOrder", input: '{"order":"A-1042"}' }],
        finishReason: { unified: "tool-calls", raw: undefined },
        usage: usage(52, 14),
        warnings: [],
      },
      {
        content: [
          { type: "tool-call", toolCallId: "call-2", toolName: "refund", input: '{"order":"A-1042","cents":1999}' },
        ],
        finishReason: { unified: "tool-calls", raw: undefined },
        usage: usage(96, 19),
        warnings: [],
      },
      {
        content: [{ type: "text", text: "I have refunded 19.99 for order A-1042." }],
        finishReason: { unified: "stop", raw: undefined },
        usage: usage(131, 12),
        warnings: [],
      },
    ],
  });
}

const { DEEDLOG_SERVER: server, DEEDLOG_TOKEN: token } = process.env;
if (!server || !token) {
  console.error("Set DEEDLOG_SERVER to the URL of `deedlog serve`, and DEEDLOG_TOKEN to a token of it.");
  process.exit(2);
}

const run = await new Client(server, token).openRun({ source: "ai-sdk", user: "ana@example.com" });
const prompt = "Order A-1042 arrived broken. Refund it.";
await run.add({ kind: "prompt", content: { input: prompt } });

// Within the call of generateText, TypeScript would not infer the inputs from their schemas.
const tools = {
  findOrder: tool({
    description: "Looks an order up",
    inputSchema: z.object({ order: z.string() }),
    execute: run.tool("findOrder", ({ order }) => ({ order, cents: 1999, state: "delivered" })),
  }),
  refund: tool({
    description: "Refunds an order",
    inputSchema: z.object({ order: z.string(), cents: z.number().int() }),
    // If the refund is made and its result cannot be recorded, the model should still hear that it was made.
    execute: run.tool("refund", ({ order, cents }) => ({ order, refunded: cents }), {
      onUnrecorded: console.error,
    }),
  }),
};

let end = "error";
try {
  const { text } = await generateText({
    model: wrapLanguageModel({ model: mockModel(), middleware: recordModelCalls(run) }),
    prompt,
    stopWhen: stepCountIs(5),
    tools,
  });
  console.log(text);
  end = "closed";
} finally {
  await run.seal({ end });
}
console.log(`Run ${run.id} is sealed. \`deedlog runs ${run.id}\` shows it.`);
