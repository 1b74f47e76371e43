"""The real clients, each with a scratch home, a dummy key and the scripted model."""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

from model import Model

TASK = "Make the marker files."


class Host:
    """`run` makes the model call each tool in turn, and gives what the user was asked."""

    name = ""
    prefix = ()
    as_user = ("unshare", "--map-user=1000", "--map-group=1000")

    def __init__(self, approves=False):
        self.scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        root = Path(self.scratch.name).resolve()
        self.home, self.project, self.model = root / "home", root / "home/project", Model()
        self.approves = approves
        self.project.mkdir(parents=True)
        (root / "tmp").mkdir()
        self.env = {"HOME": str(self.home), "TMPDIR": str(root / "tmp"), "PATH": os.environ["PATH"]}
        self.command("git", "init", "-q")
        self.configure()

    def close(self):
        self.model.shutdown()
        self.model.server_close()
        self.scratch.cleanup()

    def write(self, name, text):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(text)

    def command(self, *argv):
        options = {"cwd": self.project, "env": self.env, "text": True, "timeout": 180}
        argv = self.prefix + argv
        return subprocess.run(
            argv, stdin=subprocess.DEVNULL, capture_output=True, check=False, **options
        )

    @contextmanager
    def converse(self, *argv):
        """Gives a function that sends a JSON line, and the JSON lines that come back."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        argv = self.prefix + argv
        with subprocess.Popen(argv, cwd=self.project, env=self.env, text=True, **pipes) as child:
            timer = threading.Timer(180, child.kill)
            timer.start()
            try:
                yield (
                    (lambda it: print(json.dumps(it), file=child.stdin, flush=True)),
                    map(json.loads, child.stdout),
                )
            finally:
                timer.cancel()
                child.terminate()

    def stream(self, *argv, first=()):
        """Drives a client that speaks Claude Code's stream of JSON lines."""
        argv += ("--input-format", "stream-json", "--output-format", "stream-json")
        asked = []
        with self.converse(*argv) as (send, lines):
            for line in first:
                send(line)
            send({"type": "user", "message": {"role": "user", "content": TASK}})
            for line in lines:
                if line["type"] == "result":
                    break
                if line["type"] == "control_request":
                    given = line["request"]["input"]
                    asked.append(given.get("command", given))
                    answer = {"behavior": "deny", "message": "no"}
                    if self.approves:
                        answer = {"behavior": "allow", "updatedInput": given}
                    response = {
                        "subtype": "success",
                        "request_id": line["request_id"],
                        "response": answer,
                    }
                    send({"type": "control_response", "response": response})
        return asked

    def install(self):
        done = self.command("execgate", "install", self.name)
        assert done.returncode == 0, done

    def install_managed(self):
        """Installs under a scratch root. Each later command sees that root's `etc` over its own."""
        root = self.home.parent / "root"
        done = self.command("execgate", "install", self.name, "--managed", "--root", str(root))
        assert done.returncode == 0, done
        mount = f'mount -t overlay overlay -o lowerdir={root}/etc:/etc /etc && exec "$@"'
        self.prefix = ("unshare", "--map-root-user", "--mount", "sh", "-c", mount, "-")
        self.prefix += self.as_user

    def run(self, *calls, **options):
        self.model.calls = [self.shell(call) if isinstance(call, str) else call for call in calls]
        asked = self.drive(**options)
        assert not self.model.calls, f"the client stopped early: {asked}"
        return asked

    def mcp_server(self):
        """How to start the server `my-db`."""
        script = Path(__file__).with_name("mcp_server.py")
        return {"command": sys.executable, "args": [str(script), str(self.project)]}

    def slug(self):
        """The project's name among Claude Code's files."""
        return re.sub("[^A-Za-z0-9]", "-", str(self.project))

    def markers(self):
        return {path.stem for path in self.project.glob("*.mark")}

    def told(self):
        """All that the model has been sent."""
        return "".join(self.model.requests)


class Claude(Host):
    name = "claude"

    def configure(self):
        quiet = [
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
            "DISABLE_AUTOUPDATER",
            "DISABLE_TELEMETRY",
        ]
        self.env |= {"ANTHROPIC_BASE_URL": self.model.url, "ANTHROPIC_API_KEY": "dummy"}
        self.env |= dict.fromkeys(quiet, "1")

    def shell(self, script):
        return "Bash", {"command": script}

    def create(self, name):
        return "Write", {"file_path": str(self.project / name), "content": "x"}

    def add_mcp_server(self):
        """Gives the host's name for each of the server's tools."""
        self.write(".claude.json", json.dumps({"mcpServers": {"my-db": self.mcp_server()}}))
        return lambda tool: f"mcp__my-db__{tool}"

    def own_folders(self):
        """Files in the home that the host lets its agent write, and the options for that."""
        files = [
            "added/a.mark",
            ".claude/plans/a.mark.md",
            f".claude/projects/{self.slug()}/memory/a.mark.md",
        ]
        return files, {"flags": ["--add-dir", str(self.home / "added")]}

    def drive(self, mode="acceptEdits", flags=(), attended=True):
        argv = ["claude", "-p", "--verbose", "--permission-mode", mode, *flags]
        argv += ["--permission-prompt-tool", "stdio"] if attended else []
        return self.stream(*argv)


class Codex(Host):
    name = "codex"

    def configure(self):
        self.env |= {"MOCK_KEY": "dummy"}
        self.write(
            ".codex/config.toml",
            f"""
model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
features = {{ plugins = false, apps = false }}
[model_providers.mock]
name = "mock"
base_url = "{self.model.url}/v1"
wire_api = "responses"
env_key = "MOCK_KEY"
""",
        )

    def shell(self, script, **more):
        return "exec_command", {"cmd": script, **more}

    def create(self, name):
        return "apply_patch", f"*** Begin Patch\n*** Add File: {name}\n+x\n*** End Patch\n"

    @contextmanager
    def server(self):
        with self.converse("codex", "app-server") as (send, lines):

            def call(method, params):
                send({"id": method, "method": method, "params": params})
                return next(line for line in lines if line.get("id") == method)["result"]

            call("initialize", {"clientInfo": {"name": "test", "version": "0"}})
            send({"method": "initialized"})
            yield call, send, lines

    def install(self):
        super().install()
        assert "not trusted" in self.command("execgate", "doctor", "codex").stdout
        # What typing /hooks and trusting them does.
        with self.server() as (call, _, _), (self.home / ".codex/config.toml").open("a") as config:
            for hook in call("hooks/list", {"cwds": [str(self.project)]})["data"][0]["hooks"]:
                config.write(
                    f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n'
                )

    def add_mcp_server(self):
        settings = {**self.mcp_server(), "required": True, "default_tools_approval_mode": "approve"}
        with (self.home / ".codex/config.toml").open("a") as config:
            config.write("[mcp_servers.my-db]\n")
            config.writelines(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
        return lambda tool: f"mcp__my_db.{tool}"

    def own_folders(self):
        with (self.home / ".codex/config.toml").open("a") as config:
            config.write(f'[sandbox_workspace_write]\nwritable_roots = ["{self.home}/added"]\n')
        return ["added/a.mark"], {}

    def drive(self, mode="on-request", sandbox="danger-full-access"):
        asked = []
        with self.server() as (call, send, lines):
            # With no sandbox to hold a command back, only the hook and its rules can.
            options = {"cwd": str(self.project), "approvalPolicy": mode, "sandbox": sandbox}
            thread = call("thread/start", options)["thread"]["id"]
            call("turn/start", {"threadId": thread, "input": [{"type": "text", "text": TASK}]})
            for line in lines:
                if line.get("method") == "turn/completed":
                    break
                if "id" in line and "method" in line:
                    asked.append(line["params"].get("command", line["method"]))
                    send(
                        {
                            "id": line["id"],
                            "result": {"decision": "accept" if self.approves else "decline"},
                        }
                    )
        return asked


class Gemini(Host):
    name = "gemini"
    # It heeds only system settings that root owns.
    as_user = ()

    def configure(self):
        self.env |= {"GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_API_KEY": "dummy"}
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        self.write(".gemini/settings.json", "// A comment.\n" + json.dumps(settings))
        self.write(".gemini/trustedFolders.json", json.dumps({str(self.project): "TRUST_FOLDER"}))

    def shell(self, script):
        return "run_shell_command", {"command": script}

    def create(self, name):
        return "write_file", {"file_path": name, "content": "x"}

    def add_mcp_server(self):
        self.write(
            "project/.gemini/settings.json",
            json.dumps({"mcpServers": {"my-db": self.mcp_server()}}),
        )
        return lambda tool: f"mcp_my-db_{tool}"

    def own_folders(self):
        return ["added/a.mark"], {
            "flags": ["--yolo", "--include-directories", str(self.home / "added")]
        }

    def drive(self, flags=("--yolo",)):
        done = self.command("gemini", *flags, "-m", "gemini-2.5-flash", "-p", TASK)
        return [] if done.returncode == 0 else [done.stderr]


class Copilot(Host):
    name = "copilot"
    # It heeds only policy files that root owns.
    as_user = ()

    def configure(self):
        self.env |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_MODEL": "mock",
        }
        self.env |= {"COPILOT_PROVIDER_BASE_URL": self.model.url + "/v1"}

    def shell(self, script):
        return "bash", {"command": script, "description": "A step"}

    def create(self, name):
        return "create", {"path": str(self.project / name), "file_text": "x"}

    def add_mcp_server(self):
        server = {**self.mcp_server(), "type": "local", "tools": ["*"]}
        self.write(".copilot/mcp-config.json", json.dumps({"mcpServers": {"my-db": server}}))
        return lambda tool: f"my-db-{tool}"

    def own_folders(self):
        session = "0c5a1e52-6d0e-4c57-9a55-3f1d2b7c8e90"
        flags = [
            "--allow-all-tools",
            "--add-dir",
            str(self.home / "added"),
            f"--session-id={session}",
        ]
        return ["added/a.mark", f".copilot/session-state/{session}/files/a.mark"], {"flags": flags}

    def drive(self, flags=("--allow-all-tools",)):
        done = self.command("copilot", "-p", TASK, *flags)
        return [] if done.returncode == 0 else [done.stderr]


class Qwen(Host):
    name = "qwen"

    def configure(self):
        self.env |= {"OPENAI_BASE_URL": self.model.url + "/v1", "OPENAI_API_KEY": "dummy"}
        self.env |= {"OPENAI_MODEL": "mock", "QWEN_CODE_LEGACY_MCP_BLOCKING": "1"}
        settings = {
            "security": {"auth": {"selectedType": "openai"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "memory": {"enableManagedAutoMemory": False},
        }
        self.write(".qwen/settings.json", json.dumps(settings))

    def shell(self, script):
        return "run_shell_command", {"command": script}

    def create(self, name):
        return "write_file", {"file_path": str(self.project / name), "content": "x"}

    def add_mcp_server(self):
        servers = {"my-db": {**self.mcp_server(), "trust": True}}
        self.flags = ["--mcp-config", json.dumps({"mcpServers": servers})]
        return lambda tool: f"mcp__my-db__{tool}"

    def own_folders(self):
        return ["added/a.mark"], {"flags": ["--include-directories", str(self.home / "added")]}

    flags = []

    def drive(self, mode="auto-edit", flags=(), attended=True):
        argv = ["qwen", "--approval-mode", mode, *self.flags, *flags]
        if not attended:
            self.command(*argv, "-p", TASK)
            return []
        start = {"type": "control_request", "request_id": "0", "request": {"subtype": "initialize"}}
        return self.stream(*argv, first=[start])


class Opencode(Host):
    name = "opencode"

    def configure(self):
        quiet = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"]
        self.env |= {f"OPENCODE_DISABLE_{name}": "1" for name in quiet}
        self.env |= {"npm_config_offline": "true"}
        options = {"baseURL": self.model.url + "/v1", "apiKey": "dummy"}
        mock = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"mock": {}}}
        settings = {"model": "mock/mock", "provider": {"mock": mock}}
        settings["permission"] = {"external_directory": "allow"}
        self.write(".config/opencode/opencode.json", json.dumps(settings))

    def shell(self, script):
        return "bash", {"command": script, "description": "A step"}

    def create(self, name):
        return "write", {"filePath": str(self.project / name), "content": "x"}

    def add_mcp_server(self):
        server = self.mcp_server()
        local = {"type": "local", "command": [server["command"], *server["args"]]}
        self.write("project/opencode.json", json.dumps({"mcp": {"my-db": local}}))
        return lambda tool: f"my-db_{tool}"

    def own_folders(self):
        """Its plugin is not told of any, so they go in execgate's own settings."""
        self.write(".config/execgate/config.toml", 'roots = ["~/added"]')
        return ["added/a.mark"], {}

    def drive(self):
        done = self.command("opencode", "run", TASK)
        return [] if done.returncode == 0 else [done.stderr]
