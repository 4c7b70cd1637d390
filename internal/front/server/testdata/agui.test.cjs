// Uses the agent at AGENT_URL through @ag-ui/client, which checks each event and their order.
const assert = require("node:assert/strict");
const { test } = require("node:test");
const { HttpAgent } = require("@ag-ui/client");

// It warns of what it has to drop or mend.
console.warn = (...words) => assert.fail(words.join(" "));

const headers = { Authorization: "Bearer sesame" };
const connect = (config) => new HttpAgent({ url: `${process.env.AGENT_URL}/ag-ui`, headers, ...config });

function say(agent, content, parameters, subscriber) {
  agent.addMessage({ id: crypto.randomUUID(), role: "user", content });
  return agent.runAgent(parameters, subscriber);
}

test("text, an image and state", async () => {
  const agent = connect({ initialState: { colour: "red" } });
  const patches = [];
  await say(agent, "say hello there", {}, { onStateDeltaEvent: ({ event }) => void patches.push(...event.delta) });
  assert.equal(agent.messages.at(-1).content, "hello there");
  assert.deepEqual(patches, [{ op: "add", path: "/last", value: "hello there" }]);

  agent.setState({ ...agent.state, colour: "blue" });
  const { result } = await say(agent, [{ type: "image", source: { type: "data", value: process.env.PIXEL, mimeType: "image/png" } }]);
  assert.equal(result, "message 3");
  assert.deepEqual(agent.state, { colour: "blue", last: "message 3" });
});

test("a tool call waits for approval", async () => {
  const agent = connect();
  await say(agent, "users");
  const [interrupt] = agent.pendingInterrupts;
  const [call] = agent.messages.at(-1).toolCalls;
  assert.deepEqual(call.function, { name: "generate_large_data", arguments: '{"count":200}' });
  assert.equal(interrupt.toolCallId, call.id);

  await agent.runAgent({ resume: [{ interruptId: interrupt.id, status: "resolved", payload: { approved: true } }] });
  assert.deepEqual(agent.messages.map((message) => message.role), ["user", "assistant", "tool", "assistant"]);
  assert.equal(agent.messages[2].toolCallId, call.id);
  assert.equal(JSON.parse(agent.messages[2].content).users.length, 200);
  assert.equal((await say(agent, "more")).result, "message 5");
});

test("a reply that was retried is taken back", async () => {
  const agent = connect({ url: `${process.env.STUMBLING_URL}/ag-ui` });
  await say(agent, "hi");
  const said = agent.messages.filter(({ role }) => role !== "tool").map(({ content }) => content);
  assert.deepEqual(said, ["hi", "Hm.", "Let me look.", "Nothing there."]);
});

test("a failure is the run's error", async () => {
  const codes = [];
  await say(connect(), "fail", {}, { onRunErrorEvent: ({ event }) => void codes.push(event.code) });
  assert.deepEqual(codes, ["error"]);
});
