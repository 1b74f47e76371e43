//! What the model should know of its session.

use super::{Mode, Session};

impl Session {
    /// A short text for the model's prompt, so that it does not try in vain.
    pub fn instructions(&self) -> String {
        let (config, layers) = (&self.config, self.config.layers);
        let mut text = Vec::new();
        let mut say =
            |applies: bool, sentence: &str| text.extend(applies.then(|| sentence.to_owned()));
        say(
            self.is_planning(),
            "You are in plan mode: only reading proceeds until the user approves your plan.",
        );
        let name = match config.approval {
            Mode::Untrusted => "untrusted",
            Mode::OnRequest => "on-request",
            Mode::Granular => "granular",
            Mode::Never => "never",
        };
        if layers.approval_mode {
            let is_untrusted = config.approval == Mode::Untrusted;
            say(true, &format!("The approval mode is `{name}`."));
            say(
                is_untrusted,
                "Every edit, by a tool or by a command that names the file, needs approval. So does every command that no rule allows.",
            );
            say(!is_untrusted, "Edits inside the writable roots proceed; others need approval.");
            say(
                !is_untrusted && config.sandbox,
                "Commands run in a sandbox, and leaving it needs approval.",
            );
            say(!is_untrusted && !config.sandbox, "A command that no rule allows needs approval.");
            let on = config.granular;
            for (is_open, what) in [
                (
                    on.sandbox_approval,
                    "anything outside the sandbox, the writable roots or the rules",
                ),
                (on.rules, "a command that a rule prompts for"),
                (on.skill_approval, "a skill's script"),
                (on.request_permissions, "wider permissions"),
                (on.mcp_elicitations, "an MCP server's question"),
            ] {
                let is_refused = config.approval == Mode::Granular && !is_open;
                say(is_refused, &format!("Do not ask for {what}: it is refused."));
            }
        }
        let has_no_person = !layers.human_approval && self.guardian.is_none();
        say(
            layers.approval_mode && config.approval == Mode::Never || has_no_person,
            "No approval can be given: whatever needs one is refused, so do not ask.",
        );
        say(layers.read_before_edit, "Read a file with read_file before you change it.");
        say(
            layers.tool_routing && self.gate.stack.has_tool_rules(),
            "Run tests with run_test and read files with read_file, not through the shell.",
        );
        say(layers.policy, "What the policy forbids cannot be approved.");
        text.join(" ")
    }
}
