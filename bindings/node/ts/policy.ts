import { resolve } from "node:path";

import { LoadError, checkOptions, failingAs } from "./errors";
import { type NativePlace, type NativePolicy, decode, native } from "./native";

const DECISIONS = ["allow", "unmatched", "prompt", "forbidden"] as const;
const FOLDERS = ["workspace", "cwd", "shell", "disk"];
const INSPECT = Symbol.for("nodejs.util.inspect.custom");

export type Decision = (typeof DECISIONS)[number];
const ACCESSES = ["list", "read", "write", "replace", "delete"] as const;
export type Access = (typeof ACCESSES)[number];
export type Effect = "read" | "write" | "run";

/** A bash script, or a program and its arguments. */
export type Command = string | readonly string[];

export interface Rule {
  decision: Decision;
  rule: string;
  file: string;
  line: number;
  /** The name by which it can be lifted or left out. */
  name?: string;
  justification?: string;
  /** What an agent can do instead. */
  advice?: string;
}

/** A rule that bears on a segment. */
export interface Finding extends Rule {
  match: "literal" | "respelled" | "path" | "possible";
  detail?: string;
}

/** One place on the way into a script or a task. Inline code has no `file`. */
export interface Link {
  file?: string;
  line: number;
  name?: string;
  text: string;
}

/** One thing that a script does, decided alone. */
export interface Segment {
  kind: "command" | "write" | "read" | "variable" | "unreadable";
  /** In UTF-8 bytes. */
  span: [number, number];
  text: string;
  words: string[];
  decision: Decision;
  humanOnly: boolean;
  effect: Effect;
  writes: string[];
  rules: Finding[];
  launcher?: string;
  reason?: string;
  nearMiss?: Rule;
  chain?: Link[];
}

export interface Verdict {
  readonly decision: Decision;
  /** One line that names the deciding segments and their rules. */
  readonly reason: string;
  readonly segments: Segment[];
  readonly effect: Effect;
  /** This is a prompt that only a person may answer. */
  readonly humanOnly: boolean;
  /** Advice for the agent, if this is a prompt that it can spare everyone by changing its request. */
  readonly repair?: string | undefined;
}

/** Codex's word-for-word answer. */
export interface Lookup {
  decision: Decision;
  matches: { rule: Rule; prefix: string[] }[];
}

export interface Folders {
  /** The project's folder; by default the current one. */
  workspace?: string;
  /** Where the command starts; by default the workspace. */
  cwd?: string;
  /** The shell that runs it; for zsh, the stricter of both readings holds. By default bash if `$SHELL` is, else zsh. */
  shell?: "bash" | "zsh";
  /** `false` decides as if no file existed, and so may allow a command that loses unsaved work. */
  disk?: boolean;
}

/** Works out its details when one is first asked for. */
class LazyVerdict implements Verdict {
  #place: NativePlace;
  #command: Command;
  #details?: Verdict;

  constructor(readonly decision: Decision, place: NativePlace, command: Command) {
    this.#place = place;
    this.#command = command;
  }

  toJSON(): Verdict {
    return (this.#details ??= decode<Verdict>(this.#place.explain(this.#command)));
  }

  get reason(): string {
    return this.toJSON().reason;
  }

  get segments(): Segment[] {
    return this.toJSON().segments;
  }

  get effect(): Effect {
    return this.toJSON().effect;
  }

  get humanOnly(): boolean {
    return this.toJSON().humanOnly;
  }

  get repair(): string | undefined {
    return this.toJSON().repair;
  }

  [INSPECT](): string {
    return `Verdict { ${this.decision}: ${this.reason} }`;
  }
}

/** A copy, since a sparse array can claim any length, and the caller may change theirs. */
function words(argv: readonly string[]): string[] {
  if (!Array.isArray(argv) || argv.findIndex((word) => typeof word !== "string") >= 0) {
    throw new TypeError("expected a string or an array of strings");
  }
  return [...argv];
}

function given<T extends string | Uint8Array>(source: T, what: string): T {
  if (typeof source !== "string" && !(source instanceof Uint8Array)) throw new TypeError(`expected ${what}, as a path or bytes`);
  return source;
}

/** A compiled policy. */
export class Policy {
  /** @internal */
  readonly native: NativePolicy;
  #recent?: { base: string; workspace: string; cwd: string; shell?: string; disk: boolean; place: NativePlace };

  private constructor(load: () => NativePolicy) {
    this.native = failingAs(LoadError, load);
  }

  /** Loads an artifact that one of `keys` has signed. A key is PEM text, or its file's path. */
  static load(
    source: string | Uint8Array,
    keys: string | Uint8Array | readonly (string | Uint8Array)[],
    options: { minSerial?: number } = {},
  ): Policy {
    checkOptions(options, ["minSerial"]);
    const { minSerial = 0 } = options;
    if (!Number.isInteger(minSerial)) throw new TypeError("minSerial must be an integer");
    const texts = [keys].flat().map((key) => (typeof key === "string" ? key : Buffer.from(given(key, "a key")).toString()));
    return new Policy(() => native.Policy.load(given(source, "an artifact"), texts, minSerial));
  }

  /** Loads an artifact whoever wrote it. */
  static loadUnsigned(source: string | Uint8Array): Policy {
    return new Policy(() => native.Policy.load(given(source, "an artifact"), undefined, 0));
  }

  /** The built-in `std/standard`. */
  static standard(): Policy {
    return new Policy(() => native.Policy.standard());
  }

  /**
   * What the hooks decide by: the system's policy, the user's, and each workspace's own.
   * Rules files are compiled by `command`, or else by `execgate` on `PATH`.
   */
  static configured(options: { command?: string } = {}): Policy {
    checkOptions(options, ["command"]);
    return new Policy(() => native.Policy.configured(options.command));
  }

  #at(folders: Folders | undefined): NativePlace {
    checkOptions(folders, FOLDERS);
    const [base, workspace, cwd, shell] = [process.cwd(), folders?.workspace ?? "", folders?.cwd ?? "", folders?.shell];
    const [disk, recent] = [folders?.disk ?? true, this.#recent];
    if (recent?.base === base && recent.workspace === workspace && recent.cwd === cwd && recent.shell === shell && recent.disk === disk) {
      return recent.place;
    }
    this.#recent = { base, workspace, cwd, shell, disk, place: this.native.at(resolve(workspace), cwd, shell, disk) };
    return this.#recent.place;
  }

  decide(command: Command, folders?: Folders): Verdict {
    const place = this.#at(folders);
    if (typeof command === "string") return new LazyVerdict(DECISIONS[place.decide(command)], place, command);
    const argv = words(command);
    return new LazyVerdict(DECISIONS[place.decideArgv(argv)], place, argv);
  }

  /** Decides listing, reading or writing a file, by the path rules. */
  decideFile(path: string, access: Access, folders?: Folders): Verdict {
    if (!ACCESSES.includes(access)) throw new TypeError(`access must be one of ${ACCESSES.join(", ")}`);
    return decode(this.#at(folders).explainFile(path, access));
  }

  /** Matches an argv word for word, as Codex does. To guard a command, use `decide`. */
  lookup(argv: readonly string[]): Lookup {
    return decode(this.native.lookup(words(argv)));
  }

  /** @internal */
  [INSPECT](): string {
    const [rules, serial] = this.native.about();
    return `Policy { ${rules} rules, serial ${serial} }`;
  }
}
