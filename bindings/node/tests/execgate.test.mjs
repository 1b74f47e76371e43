// The installed package, from a folder that also holds the example and the fixtures.
// `execgate` must be on PATH, and EXECGATE_DATA hold the public data.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { resolve } from "node:path";
import test from "node:test";
import { inspect } from "node:util";

import { LoadError, Policy, Session, SessionError } from "execgate";
import { plugin } from "execgate/opencode";

const [ARTIFACT, KEY] = ["format-1.egp", "format-1.pub"];
const parsed = (text) => text.trim().split("\n").map((line) => JSON.parse(line));

test("every public command gets the binary's decision", () => {
  const input = readFileSync(`${process.env.EXECGATE_DATA}/agent-commands.jsonl`, "utf8");
  const output = execFileSync("execgate", ["check", "--batch"], { input, encoding: "utf8", maxBuffer: Infinity });
  const policy = Policy.standard();
  const verdicts = parsed(input).map(({ cmd }) => policy.decide(cmd));
  const outline = (verdict) => `${verdict.decision} ${verdict.segments.length}`;
  assert.ok(verdicts.length > 20_000);
  assert.deepEqual(verdicts.map(outline), parsed(output).map(outline));
});

test("without the disk no file exists", () => {
  const [workspace, policy] = [resolve(mkdtempSync("disk-")), Policy.standard()];
  writeFileSync(`${workspace}/notes.md`, "unsaved");
  const decisions = [true, false, undefined].map((disk) => policy.decide("rm notes.md", { workspace, disk }).decision);
  assert.deepEqual(decisions, ["prompt", "allow", "prompt"]);
  assert.equal(policy.decide("git push", { workspace, disk: false }).decision, "prompt");
});

test("a request gets the ruling that hooks get", async () => {
  const workspace = resolve(mkdtempSync("gate-"));
  for (const folder of ["keys", "private"]) mkdirSync(`${workspace}/${folder}`);
  for (const name of ["a", "keys/id", "private/a"]) writeFileSync(`${workspace}/${name}`, "");
  symlinkSync("keys/id", `${workspace}/link`);
  execFileSync("execgate", ["compile", "gate.rules", "-o", "gate.egp"]);
  const policy = Policy.loadUnsigned("gate.egp");
  const before = (await plugin(policy)({ directory: workspace }))["tool.execute.before"];
  for (const [expected, tool, subject] of JSON.parse(readFileSync("gate.json"))) {
    const access = { read_file: "read", list_dir: "list", write_file: "write" }[tool];
    const verdict = access ? policy.decideFile(subject, access, { workspace }) : policy.decide(subject, { workspace });
    assert.equal(verdict.decision, expected, subject);
    const args = { shell: { command: subject }, list_dir: { path: subject } }[tool] ?? { filePath: subject, content: "x" };
    const isBlocked = await before({ tool: access ?? "bash" }, { args }).then(() => false, () => true);
    assert.equal(isBlocked, ["prompt", "forbidden"].includes(expected), subject);
  }
});

test("a step in a task has its chain", () => {
  const workspace = resolve(mkdtempSync("task-"));
  writeFileSync(`${workspace}/package.json`, '{"scripts": {"test": "git push"}}');
  const step = Policy.standard().decide("npm test", { workspace }).segments.find((it) => it.chain);
  assert.deepEqual([step.decision, step.chain[0].name, step.chain[0].line], ["prompt", "test", 1]);
});

test("zsh is read where it may run", () => {
  const decisions = ["bash", "zsh"].map((shell) => Policy.standard().decide("echo >! ../a", { shell }).decision);
  assert.deepEqual(decisions, ["allow", "prompt"]);
});

test("a policy loads from paths or bytes", () => {
  for (const [source, keys] of [[ARTIFACT, [KEY]], [readFileSync(ARTIFACT), readFileSync(KEY, "utf8")], [ARTIFACT, readFileSync(KEY)]]) {
    assert.equal(inspect(Policy.load(source, keys)), "Policy { 14 rules, serial 1 }");
  }
  for (const args of [[ARTIFACT, []], [ARTIFACT, KEY, { minSerial: 2 }], [new Uint8Array(), KEY], ["missing", KEY]]) {
    assert.throws(() => Policy.load(...args), LoadError);
  }
  assert.throws(() => Policy.load(ARTIFACT), TypeError);
});

test("a verdict explains itself", () => {
  const policy = Policy.loadUnsigned(ARTIFACT);
  const verdict = policy.decide("ls && git push origin -f");
  assert.deepEqual([verdict.decision, verdict.humanOnly, verdict.segments[1].words], ["forbidden", false, ["git", "push", "origin", "-f"]]);
  assert.ok(inspect(verdict).includes(verdict.segments[1].rules[0].justification));
  assert.equal(policy.decide(["cargo", "test"]).decision, "allow");
  assert.equal(policy.decide("cargo test", { workspace: "/srv", cwd: "/opt" }).decision, "unmatched");
  assert.equal(policy.decideFile(".env", "read").decision, "prompt");
  assert.deepEqual(policy.lookup(["git", "push", "a"]).matches[0].prefix, ["git", "push"]);
});

test("no input aborts", () => {
  const policy = Policy.standard();
  for (const command of ["(".repeat(1e6), "ls\0b", "x".repeat(9e6), "\ud800", []]) {
    assert.ok(policy.decide(command).decision !== "allow" && policy.decide(command).reason);
  }
  for (const command of [null, 7, [1], new Array(4e9)]) assert.throws(() => policy.decide(command), TypeError);
  assert.throws(() => new Session(".", { policy: {} }), TypeError);
});

test("a misplaced option is refused", () => {
  const policy = Policy.standard();
  for (const call of [
    () => Policy.load(ARTIFACT, KEY, { min_serial: 9 }),
    () => Policy.load(ARTIFACT, KEY, 9),
    () => new Session(".", policy),
    () => new Session(".", { approval: "never" }),
    () => policy.decide("ls", "/srv"),
  ]) {
    assert.throws(call, /expected an object with/);
  }
});

test("a session patches", async () => {
  writeFileSync("f", "a\r\n");
  const session = new Session(".", { config: { approval: "on-request", layers: { planMode: false } } });
  const patch = { tool: "file_patch", path: "f", old: "a", new: "b\nc", replaceAll: true };
  session.result((await session.request((await session.request(patch)).retryAs)).id, true, "\udcff");
  assert.deepEqual((await session.request(patch)).changes, [{ path: resolve("f"), content: "b\r\nc\r\n" }]);
  assert.throws(() => session.result(99, true), SessionError);
  await assert.rejects(session.request({ tool: "dance" }), SessionError);
});

test("a review leaves the event loop free, and can be cancelled", async () => {
  const content = JSON.stringify({ risk_level: "low", user_authorization: "low", outcome: "allow", rationale: "a" });
  const reply = JSON.stringify({ choices: [{ finish_reason: "stop", message: { content } }] });
  const acts = [(response) => response.end(reply), () => session.cancel()];
  const server = createServer((request, response) => request.resume().on("end", () => acts.shift()(response)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const guardian = { api: "openai-chat", url: `http://127.0.0.1:${server.address().port}`, model: "m" };
  const session = new Session(".", { config: { approval: "on-request", guardian } });
  session.approvePlan();
  const push = { tool: "shell", command: "git push" };
  assert.equal((await session.request(push)).review.assessment.riskLevel, "low");
  assert.equal((await session.request(push)).stop, "cancelled");
  server.close().closeAllConnections();
});

test("reviews leave Node's thread pool free", { timeout: 20_000 }, async () => {
  const server = createServer(() => {});
  await once(server.listen(0, "127.0.0.1"), "listening");
  const guardian = { api: "openai-chat", url: `http://127.0.0.1:${server.address().port}`, model: "m" };
  const sessions = Array.from({ length: 8 }, () => new Session(".", { config: { approval: "on-request", guardian, layers: { planMode: false } } }));
  const replies = sessions.map((session) => session.request({ tool: "shell", command: "git push" }));
  await readFile(KEY);
  sessions.forEach((session) => session.cancel());
  for (const reply of replies) assert.equal((await reply).stop, "cancelled");
  server.close().closeAllConnections();
});

test("the opencode plugin blocks what is restricted", async () => {
  const directory = mkdtempSync("plugin");
  writeFileSync(`${directory}/.env`, "API_TOKEN=k3y9Zq81LmPw\n");
  const hooks = await plugin()({ directory });
  const before = (tool, args) => hooks["tool.execute.before"]({ tool }, { args });
  for (const call of [["bash", { command: "ls; ./tool" }], ["edit", { filePath: "a" }], ["grep", { pattern: "TOKEN", include: "*.ts" }], ["todowrite", {}]]) await before(...call);
  for (const call of [["bash", { command: "git push" }], ["read", { filePath: ".env" }], ["grep", { pattern: "TOKEN", include: ".env*" }], ["write", { filePath: ".opencode/a" }]]) {
    await assert.rejects(before(...call), /execgate: /);
  }
});

test("the opencode plugin lets the agent delete what it made, and nothing else unsaved", async () => {
  const directory = mkdtempSync("plugin");
  const hooks = await plugin()({ directory });
  const before = (command, callID) => hooks["tool.execute.before"]({ tool: "bash", callID }, { args: { command } });
  await before("echo a > mine", "1");
  for (const name of ["mine", "theirs"]) writeFileSync(`${directory}/${name}`, "a\n");
  await hooks["tool.execute.after"]({ callID: "1" });
  await before("rm mine", "2");
  await assert.rejects(before("rm theirs", "3"), /execgate: /);
});

test("the configuration holds in a policy, a session and the opencode plugin", async (t) => {
  const [home, directory] = [resolve(mkdtempSync("home")), mkdtempSync("project")];
  const before = process.env.HOME;
  t.after(() => (process.env.HOME = before));
  process.env.HOME = home;
  mkdirSync(`${home}/.config/execgate`, { recursive: true });
  writeFileSync(`${home}/.config/execgate/a.rules`, "prefix_rule(['mine'], 'forbidden')\ncall_rule('run', 'forbidden', arguments = {'dryRun': 'no'})");
  assert.equal(Policy.configured().decide("mine").decision, "forbidden");
  const hooks = await plugin()({ directory });
  await assert.rejects(hooks["tool.execute.before"]({ tool: "bash" }, { args: { command: "mine" } }), /execgate: /);
  const session = new Session(directory, { policy: Policy.configured(), config: { preset: "minimal" } });
  const reply = await session.request({ tool: "call", name: "run", arguments: { dryRun: "no" }, callId: { ownId: 1 } });
  assert.deepEqual([reply.status, reply.callId], ["denied", { ownId: 1 }]);
  assert.ok(session.tools().find((tool) => tool.name === "file_patch").parameters.properties.replaceAll);
});

test("the example runs", () => {
  const lines = execFileSync(process.execPath, ["agent.mjs"], { encoding: "utf8" }).trim().split("\n");
  assert.deepEqual(lines.map((line) => line.split(": ")[1]), ["approval_required", "repair", "proceed", "denied"]);
});
