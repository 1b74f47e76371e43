// Times `decide(…).decision` beside tree-sitter-bash only parsing: bench.mjs CORPUS [ARTIFACT…]

import { mkdtempSync, readFileSync, rmdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";

import { Policy } from "execgate";
import Parser from "tree-sitter";
import Bash from "tree-sitter-bash";

const [corpus, ...artifacts] = process.argv.slice(2);
const commands = readFileSync(corpus, "utf8").trim().split("\n").map((line) => JSON.parse(line).cmd);
const policies = [["std/standard", Policy.standard()], ...artifacts.map((path) => [basename(path), Policy.loadUnsigned(path)])];
const parser = new Parser();
parser.setLanguage(Bash);

function microseconds(work) {
  const time = () => {
    const start = performance.now();
    commands.forEach(work);
    return ((performance.now() - start) / commands.length) * 1000;
  };
  return Array.from({ length: 9 }, time).sort((a, b) => a - b)[4];
}

const workspace = mkdtempSync(join(tmpdir(), "bench-"));
process.chdir(workspace);
const baseline = microseconds((command) => parser.parse(command));
for (const [name, policy] of policies) {
  for (const disk of [false, true]) {
    const own = microseconds((command) => policy.decide(command, { shell: "bash", disk }).decision);
    const times = `${baseline.toFixed(2)} µs / ${name}, disk ${disk ? "on" : "off"} ${own.toFixed(2)} µs`;
    console.log(`ratio ${(baseline / own).toFixed(2)}${disk ? "" : " (at least 5)"}: ${times}`);
  }
}
rmdirSync(workspace);
