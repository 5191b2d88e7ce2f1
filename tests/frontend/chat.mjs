// A chat page with nothing but the stock hook. Each line of stdin is a command in JSON, and each
// line of stdout says what the page displays after that command.
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { useStream } from "@langchain/react";
import { createElement } from "react";
import { create } from "react-test-renderer";

let page, stream, renders;

const displayed = () =>
  stream.messages.map(({ id, type, name, text, tool_calls }) => ({
    id,
    type,
    name: name ?? null,
    text,
    calls: (tool_calls ?? []).map(({ id, name, args }) => ({ id, name, args })),
  }));

function Chat(options) {
  stream = useStream(options);
  renders.push(displayed());
  return null;
}

const commands = {
  async open(options) {
    page?.unmount();
    stream = undefined;
    page = create(createElement(Chat, options));
    while (!stream || stream.isThreadLoading) await sleep(5);
  },
  say: (content) => stream.submit({ messages: [{ type: "human", content }] }),
  respond: (response) => stream.respond(response),
  look: () => sleep(50),
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, argument] = JSON.parse(line);
  renders = [];
  const watchdog = setTimeout(() => process.exit(2), 90_000);
  await commands[name](argument);
  clearTimeout(watchdog);
  const { threadId, isLoading, error, interrupt } = stream;
  const state = { threadId, isLoading, error: error && String(error), interrupt: interrupt?.value };
  console.log(JSON.stringify({ ...state, messages: displayed(), renders }));
}
process.exit(0);
