// Builds the native module for this machine, and puts it in dist.

import { execFileSync } from "node:child_process";
import { copyFileSync } from "node:fs";

const args = ["build", "--locked", "--release", "-p", "execgate-node", "--message-format=json-render-diagnostics"];
const output = execFileSync("cargo", args, { encoding: "utf8", maxBuffer: Infinity, stdio: ["ignore", "pipe", "inherit"] });
const messages = output.trim().split("\n").map((line) => JSON.parse(line));
const library = messages.findLast((message) => message.target?.name === "execgate_node" && message.filenames);
copyFileSync(library.filenames[0], `dist/execgate.${process.platform}-${process.arch}.node`);
