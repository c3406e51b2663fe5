// Holds a conversation of two turns through each of the providers' own SDKs, streamed and not, and prints what each
// turn gave or threw. It is run in the folder that has them, with a base URL and perhaps a deedlog token.
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";

const [baseURL, token] = process.argv.slice(1);
const apiKey = "sk-of-the-caller";
const headers = token ? { "Deedlog-Token": token } : {};
const anthropic = new Anthropic({ baseURL, apiKey, defaultHeaders: headers, maxRetries: 0 });
const openai = new OpenAI({ baseURL: `${baseURL}/v1`, apiKey, defaultHeaders: headers, maxRetries: 0 });
const google = new GoogleGenAI({ apiKey, httpOptions: { baseUrl: baseURL, apiVersion: "v1beta", headers } });
const model = "alias";
const output = "the output of it";

// Each takes a history, adds the reply and its results to that, and returns the reply.
const turns = {
  async messages(messages, streams) {
    const request = { model, max_tokens: 99, messages };
    const reply = await (streams ? anthropic.messages.stream(request).finalMessage() : anthropic.messages.create(request));
    const calls = reply.content.filter((block) => block.type === "tool_use");
    messages.push({ role: "assistant", content: reply.content });
    messages.push({ role: "user", content: calls.map((call) => ({ type: "tool_result", tool_use_id: call.id, content: output })) });
    return reply;
  },
  async responses(input, streams) {
    const request = { model, input };
    const reply = await (streams ? openai.responses.stream(request).finalResponse() : openai.responses.create(request));
    const calls = reply.output.filter((item) => item.type === "function_call");
    input.push(...reply.output, ...calls.map((call) => ({ type: "function_call_output", call_id: call.call_id, output })));
    return reply;
  },
  async chat(messages, streams) {
    const request = { model, messages };
    const api = openai.chat.completions;
    const reply = await (streams ? api.stream(request).finalChatCompletion() : api.create(request));
    const { message } = reply.choices[0];
    messages.push(message, ...(message.tool_calls ?? []).map((call) => ({ role: "tool", tool_call_id: call.id, content: output })));
    return reply;
  },
  async gemini(contents, streams) {
    const request = { model, contents };
    const pieces = [];
    for await (const piece of streams ? await google.models.generateContentStream(request) : [google.models.generateContent(request)]) {
      delete piece.sdkHttpResponse; // which has the headers
      pieces.push(piece);
    }
    const parts = pieces.flatMap((piece) => piece.candidates[0].content.parts);
    const calls = parts.filter((part) => part.functionCall);
    contents.push({ role: "model", parts });
    contents.push({ role: "user", parts: calls.map((call) => ({ functionResponse: { name: call.functionCall.name, response: { output } } })) });
    return pieces;
  },
};

for (const [name, turn] of Object.entries(turns)) {
  for (const streams of [true, false]) {
    const words = `${name} ${streams}`;
    const history = [name === "gemini" ? { role: "user", parts: [{ text: words }] } : { role: "user", content: words }];
    try {
      console.log(words, JSON.stringify([await turn(history, streams), await turn(history, streams)]));
    } catch (error) {
      console.log(words, "threw", JSON.stringify(error.message));
    }
  }
}
