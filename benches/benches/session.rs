//! A shell request through a session, beside a bare decide.

#![expect(clippy::expect_used, reason = "a benchmark cannot go on without its workload")]

use std::time::{Duration, Instant};

use execgate_benches::{Bench, Target, commands};
use execgate_runtime::{
    Context, Policy, Profile, Stack,
    session::{Action, Config, Request, Session, Status},
};

/// Asks, and answers as a host would, so that nothing stays pending.
fn ask(session: &mut Session, request: &Request) {
    let reply = session.request(request);
    if reply.status == Status::ApprovalRequired {
        session.cancel(Some(reply.id));
    }
}

fn main() {
    let (mut bench, commands) = (Bench::default(), commands());
    let workspace = tempfile::tempdir().expect("a folder");
    let context = Context::new(workspace.path()).expect("an absolute path");
    let stack = Stack::from(Policy::builtin(Profile::Session).expect("a valid profile"));
    let shell = |script: &String| Request::from(Action::Shell { command: script.as_str().into() });
    let requests = Vec::from_iter(commands.iter().map(shell));
    let after = |earlier: usize| {
        let mut session = Session::new(stack.clone(), context.clone(), Config::default())
            .expect("valid settings");
        session.approve_plan();
        requests.iter().cycle().take(earlier).for_each(|request| ask(&mut session, request));
        session
    };
    bench.time("decide", commands.len(), || {
        commands.iter().map(|script| stack.decide(script, &context).decision()).max()
    });
    // Each hundred requests get a session that has seen ten, whose making is not timed.
    bench.time_with("request/after-10", requests.len(), |iterations| {
        let time = |chunk: &[Request]| {
            let (mut session, start) = (after(10), Instant::now());
            chunk.iter().for_each(|request| ask(&mut session, request));
            start.elapsed()
        };
        (0..iterations).flat_map(|_| requests.chunks(100)).map(time).sum::<Duration>()
    });
    let mut session = after(100_000);
    bench.time("request/after-100000", requests.len(), || {
        requests.iter().for_each(|request| ask(&mut session, request))
    });
    bench.compare("request/after-100000", "decide", Target::AtMost(5.0));
    bench.compare("request/after-100000", "request/after-10", Target::AtMost(1.1));
}
