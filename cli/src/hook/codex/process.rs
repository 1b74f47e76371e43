//! The Codex process that called this hook.

use std::time::{Duration, SystemTime};

struct Process {
    parent: u32,
    age: Duration,
    words: Vec<String>,
}

/// The earliest that the calling Codex can have read its rules, for a session whose first hook ran
/// at `started`. `None` if it was told to ignore them, or if there is no telling.
pub fn rules_read_after(started: SystemTime) -> Option<SystemTime> {
    let mut id = describe(std::process::id())?.parent;
    // Only a shell or two stand between Codex and its hook.
    for _ in 0..4 {
        let Some(Process { parent, age, words }) = describe(id) else { break };
        if words
            .first()
            .and_then(|program| program.rsplit('/').next())
            .is_some_and(|name| name.starts_with("codex"))
        {
            let heeds_rules = !words.iter().any(|word| word == "--ignore-rules");
            return SystemTime::now().checked_sub(age).filter(|_| heeds_rules);
        }
        id = parent;
    }
    Some(started)
}

#[cfg(target_os = "linux")]
fn describe(id: u32) -> Option<Process> {
    let read = |name: &str| {
        Some(String::from_utf8_lossy(&std::fs::read(format!("/proc/{name}")).ok()?).into_owned())
    };
    let status = read(&format!("{id}/stat"))?;
    let fields = Vec::from_iter(status.rsplit_once(") ")?.1.split(' '));
    // Both are in hundredths of a second since the machine started.
    let born: u64 = fields.get(19)?.parse().ok()?;
    let now: u64 = read("uptime")?.split(' ').next()?.replace('.', "").parse().ok()?;
    let words = read(&format!("{id}/cmdline"))?.split('\0').map(str::to_owned).collect();
    Some(Process {
        parent: fields.get(1)?.parse().ok()?,
        age: Duration::from_millis(10 * now.saturating_sub(born)),
        words,
    })
}

#[cfg(not(target_os = "linux"))]
fn describe(id: u32) -> Option<Process> {
    let columns = ["-ww", "-o", "ppid=", "-o", "etime=", "-o", "args=", "-p"];
    let output =
        std::process::Command::new("/bin/ps").args(columns).arg(id.to_string()).output().ok()?;
    let mut words = str::from_utf8(&output.stdout).ok()?.split_whitespace();
    let parent = words.next()?.parse().ok()?;
    let parts = words.next()?.rsplit([':', '-']).zip([1, 60, 3600, 86_400]);
    let seconds =
        parts.map(|(part, unit)| Some(part.parse::<u64>().ok()? * unit)).sum::<Option<u64>>()?;
    Some(Process {
        parent,
        age: Duration::from_secs(seconds),
        words: words.map(str::to_owned).collect(),
    })
}
