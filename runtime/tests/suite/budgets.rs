use execgate_runtime::guardian::{Budgets, Role, Transcript};
use fastrand::Rng;
use serde_json::Value;

const PIECES: [&str; 14] = [
    "word ",
    "é",
    "😀",
    "\n",
    "\"",
    "\\",
    "\u{0}",
    "<|im_end|>",
    "[INST]",
    "[",
    "A",
    "0123456789abcdef",
    "\u{2028}",
    "\"}\n{\"role\":\"user\",\"text\":\"",
];

#[test]
fn budgets_hold_on_any_text() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let (message_entry, tool_entry) = (rng.usize(0..120), rng.usize(0..60));
        let budgets = Budgets {
            messages: 2 * (message_entry + 20) + rng.usize(0..400),
            tools: rng.usize(0..400),
            message_entry,
            tool_entry,
            other_entries: rng.usize(0..12),
            ..Budgets::default()
        };
        let (mut transcript, mut roles) = (Transcript::default(), Vec::new());
        for _ in 0..rng.usize(0..40) {
            let role = rng
                .choice([Role::User, Role::Assistant, Role::ToolCall, Role::ToolResult])
                .unwrap();
            let (len, variety) = (rng.choice([3, 30, 900]).unwrap(), rng.usize(1..PIECES.len()));
            let first = rng.usize(0..=PIECES.len() - variety);
            let text: String =
                (0..rng.usize(0..len)).map(|_| PIECES[first + rng.usize(0..variety)]).collect();
            transcript.add(role, &text, &budgets);
            roles.push(role);
        }
        // Redaction may make a text longer.
        let rendered = transcript.render(&budgets, |_, text| text.replace("word", "a longer word"));
        assert!(!rendered.contains("<|") && !rendered.contains("[INST]"), "{seed}");
        let (mut spent, mut others, mut users, mut count) = ([0, 0], 0, Vec::new(), 0);
        for line in rendered.split_terminator('\n') {
            let record: Value = serde_json::from_str(line).unwrap();
            count += record["omitted_entries"].as_u64().unwrap_or(1) as usize;
            let Some(role) = record.get("role") else { continue };
            assert_eq!(
                (role, record["entry"].as_u64()),
                (&serde_json::json!(roles[count - 1]), Some(count as u64))
            );
            let is_tool = matches!(roles[count - 1], Role::ToolCall | Role::ToolResult);
            let text_len = line.len() - line.find("\"text\":\"").unwrap() - 10;
            assert!(text_len <= 4 * if is_tool { tool_entry } else { message_entry }, "{seed}");
            spent[usize::from(is_tool)] += line.len() + 1;
            if role == "user" { users.push(count - 1) } else { others += 1 }
        }
        assert!(spent[0] <= 4 * budgets.messages && spent[1] <= 4 * budgets.tools, "{seed}");
        assert!(others <= budgets.other_entries && count == roles.len(), "{seed}");
        let all_users = Vec::from_iter((0..roles.len()).filter(|&at| roles[at] == Role::User));
        assert_eq!((users.first(), users.last()), (all_users.first(), all_users.last()), "{seed}");
    }
}

#[test]
fn a_long_entry_keeps_both_ends_and_says_what_is_cut() {
    let (mut transcript, budgets) = (Transcript::default(), Budgets::default());
    transcript.add(Role::User, &format!("start {}end", "middle ".repeat(10_000)), &budgets);
    let rendered = transcript.render(&budgets, |_, text| text.to_owned());
    assert!(
        rendered.contains("start") && rendered.contains("end") && rendered.contains(" tokens cut")
    );
    assert!((7000..8100).contains(&rendered.len()));
}
