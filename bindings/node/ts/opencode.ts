// A plugin for opencode. Its hook can block but not ask, so what would prompt is blocked too.

import type { Policy } from "./policy";
import type { Request } from "./protocol";
import { Session } from "./session";

type Arguments = Record<string, string>;

export interface Hooks {
  "tool.execute.before": (input: { tool: string }, output: { args: Arguments }) => Promise<void>;
}

function requestsFor(tool: string, args: Arguments): Request[] {
  switch (tool) {
    case "bash":
      return [{ tool: "shell", command: args.command, cwd: args.workdir }];
    case "read":
      return [{ tool: "read_file", path: args.filePath }];
    case "grep": {
      // A search reads its folder, and above all the files that it picks by name.
      const folder = args.path ?? ".";
      const name = args.include?.replace(/\*+$/, "");
      return [folder, ...(name ? [`${folder}/${name}`] : [])].map((path) => ({ tool: "read_file", path }));
    }
    case "write":
    case "edit":
    case "multiedit":
      return [{ tool: "write_file", path: args.filePath, content: "" }];
    case "patch":
    case "apply_patch":
      return [{ tool: "apply_patch", patch: args.patchText }];
    default:
      return [];
  }
}

/** Makes the plugin. The default policy is the standard one. */
export function plugin(policy?: Policy): (context: { directory: string }) => Promise<Hooks> {
  const off = { planMode: false, requestContract: false, readBeforeEdit: false, toolRouting: false };
  const layers = { ...off, approvalMode: false, humanApproval: false };
  const own = [".opencode", "opencode.json", "opencode.jsonc", "~/.config/opencode"];
  return async ({ directory }) => {
    const session = new Session(directory, { policy, config: { layers, protected: own } });
    return {
      "tool.execute.before": async ({ tool }, { args }) => {
        for (const request of requestsFor(tool, args)) {
          const reply = await session.request(request);
          if (reply.status !== "proceed") throw new Error(`execgate: ${reply.reason}`);
        }
      },
    };
  };
}
