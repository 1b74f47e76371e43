//! What a policy, or a stack of them, can be asked.

use std::path::Path;

use crate::{Access, Context, Decision, Policy, Protocol, Rule, Stack, Verdict, decide, network};

impl Policy {
    /// Decides a bash script.
    pub fn decide(&self, script: &str, context: &Context) -> Verdict<'_> {
        Verdict::new(self.alone(), decide::script(self.alone(), script, context))
    }

    /// Decides a program and its arguments, as given to `execvp`.
    pub fn decide_argv<S: AsRef<str>>(&self, argv: &[S], context: &Context) -> Verdict<'_> {
        Verdict::new(self.alone(), decide::argv(self.alone(), argv, context))
    }

    /// Decides a file tool's access by the path rules, through any links. A folder stands for
    /// everything in it.
    pub fn decide_file(
        &self,
        path: impl AsRef<Path>,
        access: Access,
        context: &Context,
    ) -> Verdict<'_> {
        Verdict::new(
            self.alone(),
            decide::file(self.alone(), path.as_ref(), access, decide::Extent::Whole, context),
        )
    }

    /// Decides a connection, and gives the deciding rule.
    pub fn decide_network(&self, host: &str, protocol: Protocol) -> (Decision, Option<Rule<'_>>) {
        network::decide(self.alone(), host, protocol)
    }

    fn alone(&self) -> &[Self] {
        std::slice::from_ref(self)
    }
}

impl Stack {
    /// Decides a bash script.
    pub fn decide(&self, script: &str, context: &Context) -> Verdict<'_> {
        Verdict::new(self.layers(), decide::script(self.layers(), script, context))
    }

    /// Decides a program and its arguments, as given to `execvp`.
    pub fn decide_argv<S: AsRef<str>>(&self, argv: &[S], context: &Context) -> Verdict<'_> {
        Verdict::new(self.layers(), decide::argv(self.layers(), argv, context))
    }

    /// Decides a file tool's access by the path rules, through any links. A folder stands for
    /// everything in it.
    pub fn decide_file(
        &self,
        path: impl AsRef<Path>,
        access: Access,
        context: &Context,
    ) -> Verdict<'_> {
        Verdict::new(
            self.layers(),
            decide::file(self.layers(), path.as_ref(), access, decide::Extent::Whole, context),
        )
    }

    /// Decides a connection, and gives the deciding rule.
    pub fn decide_network(&self, host: &str, protocol: Protocol) -> (Decision, Option<Rule<'_>>) {
        network::decide(self.layers(), host, protocol)
    }
}
