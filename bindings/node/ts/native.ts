// The native module, and the passage of values and errors to and from it.

export interface NativePlace {
  decide(script: string): number;
  decideArgv(argv: readonly string[]): number;
  explain(command: string | readonly string[]): string;
  explainFile(path: string, access: string): string;
  opencode(): { objection(id: string, tool: string, args: string): string | null; observe(id: string): void };
}

export interface NativePolicy {
  about(): [rules: number, serial: number];
  at(workspace: string, cwd: string, shell: string | undefined, disk: boolean): NativePlace;
  lookup(argv: readonly string[]): string;
}

export interface NativeSession {
  perform(op: string): string | { reply(): string | null };
}

interface Native {
  Policy: {
    standard(): NativePolicy;
    configured(command: string | undefined): NativePolicy;
    load(source: string | Uint8Array, keys: string[] | undefined, minSerial: number): NativePolicy;
  };
  Session: new (policy: NativePolicy | undefined, workspace: string, config: string, state?: string) => NativeSession;
}

export const native: Native = require(`./execgate.${process.platform}-${process.arch}.node`);

/** The keys inside these are a server's or the caller's, and stay as they are written. */
const FOREIGN = ["extraBody", "arguments", "callId", "call_id"];

function renamed(value: unknown, rename: (key: string) => string): unknown {
  if (Array.isArray(value)) return value.map((item) => renamed(item, rename));
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [rename(key), FOREIGN.includes(key) ? item : renamed(item, rename)]));
}

/** The runtime's JSON, with its keys in camel case. */
export function decode<T>(json: string): T {
  return renamed(JSON.parse(json), (key) => key.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase())) as T;
}

/** Half a surrogate pair becomes U+FFFD, as it does when Node writes it. */
export function stringify(value: unknown): string {
  return JSON.stringify(value, (_, item: unknown) => (typeof item === "string" ? item.toWellFormed() : item));
}

/** JSON for the runtime, with its keys in snake case. */
export function encode(value: object): string {
  return stringify(renamed(value, (key) => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)));
}
