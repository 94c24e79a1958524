// An agent on OpenAI's Responses API that compacts before every request.
//
// It keeps the whole history, and tokenstamp makes the same earlier cuts each time.
// Usage, with Node.js 22.18 or later: node loop.ts "Summarize this folder."

import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { sep } from "node:path";

type Call = { type: "function_call"; call_id: string; name: string; arguments: string };
type Item = Call | { type: "message"; content: { text?: string }[] } | { type: "reasoning" };

const url = `${process.env.OPENAI_BASE_URL ?? "https://api.openai.com/v1"}/responses`;
const headers = { authorization: `Bearer ${process.env.OPENAI_API_KEY}`, "content-type": "application/json" };
const session = randomUUID(); // one for each conversation, whose searches then find no other's text

function tokenstamp(args: string[], stdin?: object): string {
  return execFileSync("tokenstamp", args, { input: JSON.stringify(stdin), encoding: "utf8", maxBuffer: Infinity });
}

/** Returns a file of the current folder, or what a folder in it holds. */
function read(name: string): string {
  const path = realpathSync(name);
  if (!(path + sep).startsWith(realpathSync(".") + sep)) {
    throw new Error(`${name} is outside the folder`);
  }
  return statSync(path).isDirectory() ? readdirSync(path).join("\n") : readFileSync(path, "utf8");
}

function answer(call: Call): string {
  try {
    const input = JSON.parse(call.arguments);
    return call.name === "recall" ? JSON.parse(tokenstamp(["mcp", "call"], { arguments: input, session })).text : read(input.path);
  } catch (error) {
    return String(error);
  }
}

const pathSchema = { type: "object", properties: { path: { type: "string" } }, required: ["path"] };
const history: object[] = [{ role: "user", content: process.argv[2] }];
const request = {
  model: "gpt-5.5",
  instructions: JSON.parse(tokenstamp(["mcp", "describe"])).guidance,
  tools: [
    { type: "function", name: "read", description: "Read a file, or list a folder.", parameters: pathSchema, strict: false },
    JSON.parse(tokenstamp(["mcp", "describe", "--format", "openai-responses"])),
  ],
  input: history,
};

for (;;) {
  const body = tokenstamp(["compact", "--emit", "native", "--trigger", "60000", "--session", session], request);
  const response = await fetch(url, { method: "POST", headers, body });
  if (!response.ok) {
    throw new Error(await response.text());
  }
  const { output } = (await response.json()) as { output: Item[] };
  const calls = output.filter((item) => item.type === "function_call");
  if (calls.length === 0) {
    const said = output.filter((item) => item.type === "message").flatMap((item) => item.content);
    console.log(said.map((part) => part.text).join(""));
    break;
  }
  history.push(...output, ...calls.map((call) => ({ type: "function_call_output", call_id: call.call_id, output: answer(call) })));
}
