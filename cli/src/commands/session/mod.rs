//! `execgate session`

mod always;

use std::{
    io::{self, BufWriter, Stdout, Write},
    path::Path,
    process::ExitCode,
    thread,
};

use anyhow::{Context as _, anyhow, ensure};
use execgate_runtime::{
    guardian::Cancel,
    session::{Answer, Config, Op, Review, Session, Step},
};

use super::write_json;
use crate::{
    args,
    config::settings::{anchor_guardian, read_toml},
    lines::Lines,
    policy,
};
use always::Policies;

pub fn run(args: &args::Session) -> anyhow::Result<ExitCode> {
    let (mut server, mut lines) = (Server::start(args)?, Lines::of_stdin());
    let mut next = read(&mut lines)?;
    while let Some(op) = next.take() {
        let Some(review) = server.answer(op)? else {
            if lines.may_wait() {
                server.out.flush()?;
            }
            next = read(&mut lines)?;
            continue;
        };
        // Reading goes on during a review, so that the next line can cancel it.
        server.out.flush()?;
        let (id, cancel) = (review.id(), Cancel::default());
        next = thread::scope(|scope| {
            let reviewing = scope.spawn(|| server.review(*review, &cancel));
            let next = read(&mut lines);
            if matches!(next, Ok(Some(Ok(Op::Cancel { id: named }))) if named.is_none_or(|named| named == id))
            {
                cancel.cancel();
            }
            reviewing.join().map_err(|_| anyhow!("the review crashed"))??;
            anyhow::Ok(next?)
        })?;
    }
    server.out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn read(lines: &mut Lines<impl io::BufRead>) -> io::Result<Option<anyhow::Result<Op>>> {
    let parse = |line: &[u8]| {
        ensure!(
            line.trim_ascii_start().starts_with(b"{"),
            r#"expected UTF-8 JSON such as {{"op": "timeline"}}"#
        );
        Ok(serde_json::from_slice(line)?)
    };
    Ok(lines
        .next()?
        .map(|(number, line)| line.and_then(parse).with_context(|| format!("line {number}"))))
}

struct Server<'a> {
    session: Session,
    policies: Policies<'a>,
    state: Option<&'a Path>,
    out: BufWriter<Stdout>,
}

impl<'a> Server<'a> {
    fn start(args: &'a args::Session) -> anyhow::Result<Self> {
        let workspace = args.workspace.as_deref().unwrap_or(Path::new("."));
        ensure!(workspace.is_dir(), "the workspace {} is no folder", workspace.display());
        let climbs = workspace.components().any(|name| name == std::path::Component::ParentDir);
        let workspace = if climbs { workspace.canonicalize()? } else { workspace.to_owned() };
        let context = policy::context(Some(&workspace), Some(&workspace))?;
        let mut config = Config::default();
        if let Some(file) = &args.config {
            config = read_toml(file)?;
            config.protected.push(std::path::absolute(file)?);
            if let Some(guardian) = &mut config.guardian {
                config.protected.extend(anchor_guardian(guardian, file.parent().unwrap_or(file))?);
            }
        }
        let policies = Policies::new(args, context.workspace());
        let in_force = policies.load()?;
        config.protected.extend(in_force.protected);
        let session = Session::new(in_force.stack, context, config)?;
        let out = BufWriter::with_capacity(1 << 16, io::stdout());
        let mut server = Self { session, policies, state: args.state.as_deref(), out };
        server.step(|_| ())?;
        Ok(server)
    }

    fn step<T>(&mut self, step: impl FnOnce(&mut Session) -> T) -> anyhow::Result<T> {
        match self.state {
            Some(path) => Ok(self.session.transact(path, step)?),
            None => Ok(step(&mut self.session)),
        }
    }

    /// Answers a line, unless it needs a review first.
    fn answer(&mut self, op: anyhow::Result<Op>) -> io::Result<Option<Box<Review>>> {
        let answer = match op {
            Ok(Op::Request(request)) => match self.step(|session| session.start(&request)) {
                Ok(Step::Review(review)) => return Ok(Some(review)),
                Ok(Step::Done(reply)) => Ok(Answer::Reply(reply)),
                Err(error) => Err(error),
            },
            Ok(Op::Save { .. } | Op::Resume { .. }) if self.state.is_some() => {
                Err(anyhow!("with --state, every line is saved and resumed already"))
            }
            op => op.and_then(|op| Ok(self.step(|session| session.perform(op))??)),
        };
        self.write(answer).map(|()| None)
    }

    fn review(&mut self, review: Review, cancel: &Cancel) -> io::Result<()> {
        let reviewed = review.run(cancel);
        let reply = self.step(|session| session.finish(reviewed));
        self.write(reply.map(|reply| Answer::Reply(Box::new(reply))))?;
        self.out.flush()
    }

    fn write(&mut self, mut answer: anyhow::Result<Answer>) -> io::Result<()> {
        if let Ok(Answer::Reply(reply)) = &mut answer
            && let Some(grant) = reply.grant.take()
        {
            reply.reason = match self.policies.save(&grant, &mut self.session) {
                Ok(file) => format!("the user approved it for always, in {}.", file.display()),
                Err(error) => {
                    format!("the user approved it for this session. No rule was saved: {error:#}.")
                }
            };
        }
        match answer {
            Ok(answer) => write_json(&mut self.out, &answer),
            Err(error) => {
                write_json(&mut self.out, &serde_json::json!({ "error": format!("{error:#}") }))
            }
        }
    }
}
