// A plugin for opencode. Its hook can block but not ask, so what would prompt is blocked too.

import { resolve } from "node:path";

import { stringify } from "./native";
import { Policy } from "./policy";

export interface Hooks {
  "tool.execute.before": (input: { tool: string; callID?: string }, output: { args: object }) => Promise<void>;
  "tool.execute.after": (input: { callID?: string }) => Promise<void>;
}

/** Makes the plugin. The default policy is the user's configuration. */
export function plugin(policy?: Policy): (context: { directory: string }) => Promise<Hooks> {
  return async ({ directory }) => {
    const guard = (policy ?? Policy.configured()).native.at(resolve(directory), "", undefined, true).opencode();
    return {
      "tool.execute.before": async ({ tool, callID }, { args }) => {
        const objection = guard.objection(callID ?? "", tool, stringify(args ?? {}));
        if (objection !== null) throw new Error(`execgate: ${objection}`);
      },
      "tool.execute.after": async ({ callID }) => guard.observe(callID ?? ""),
    };
  };
}
