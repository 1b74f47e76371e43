//! The session layers that a host lacks.

use std::path::PathBuf;

use execgate_runtime::{
    Policy, Profile, Stack,
    gate::Gate,
    session::{Config, Layers, Reply, Request, Session, Status},
};

use crate::config::settings;

/// A session that never asks: the hook has judged the call by the policy already.
pub struct Added {
    session: Session,
    state: PathBuf,
}

impl Added {
    pub fn new(on: settings::Layers, gate: &Gate, state: PathBuf) -> anyhow::Result<Self> {
        let settings::Layers { plan_mode, request_contract, read_before_edit } = on;
        let layers = Layers { plan_mode, request_contract, read_before_edit, ..Layers::all(false) };
        // This profile knows which commands only read, and which of them show a file.
        let layers_of_policy =
            gate.stack().layers().iter().cloned().chain([Policy::builtin(Profile::Session)?]);
        let config = Config { layers, shell: gate.context().shell(), ..Config::default() };
        Ok(Self {
            session: Session::new(Stack::new(layers_of_policy), gate.context().clone(), config)?,
            state,
        })
    }

    /// The first reply that stops one of `requests`.
    pub fn objection(
        &mut self,
        requests: &[Request],
        approves_plan: bool,
    ) -> anyhow::Result<Option<Reply>> {
        Ok(self.session.transact(&self.state, |session| {
            if approves_plan {
                session.approve_plan();
            }
            requests
                .iter()
                .map(|request| session.request(request))
                .find(|reply| reply.status != Status::Proceed)
        })?)
    }

    pub fn observe(&mut self, requests: &[Request]) -> anyhow::Result<()> {
        Ok(self.session.transact(&self.state, |session| {
            requests.iter().for_each(|request| session.observe(request))
        })?)
    }
}
