// An agent's loop that gates each tool call. An array stands in for the model.

import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { Session } from "execgate";

const calls = [
  { tool: "write_file", path: "notes.txt", content: "hello\n" },
  { tool: "shell", command: "cat notes.txt" },
  { tool: "shell", command: "wc -l notes.txt && rm -rf ." },
];
const folder = mkdtempSync(join(tmpdir(), "agent-"));

function execute(call) {
  if (call.tool === "shell") return execFileSync("bash", ["-c", call.command], { cwd: folder, encoding: "utf8" });
  if (call.tool === "write_file") writeFileSync(join(folder, call.path), call.content);
  return readFileSync(join(folder, call.path), "utf8");
}

const session = new Session(folder);
session.approvePlan();
for (let call; (call = calls.shift()); ) {
  let reply = await session.request(call);
  console.log(`${call.tool}: ${reply.status}: ${reply.reason}`);
  if (reply.status === "approval_required") reply = session.resolve(reply.id, true); // Ask your user here.
  if (reply.status === "proceed") session.result(reply.id, true, execute(call));
  else if (reply.retryAs) calls.unshift(reply.retryAs);
}
rmSync(folder, { recursive: true });
