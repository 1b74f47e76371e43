use execgate_compiler::{Source, analysis::lint, pack_names};

/// The checks that fire, each with its line, without notes.
fn findings(rules: &str) -> String {
    let lints = lint(&[Source::text("a.rules", rules)]).unwrap();
    let lints = lints.iter().filter(|lint| !lint.check.is_note());
    lints
        .map(|lint| {
            format!("{}:{}", lint.check.name(), lint.diagnostic.excerpt.as_ref().unwrap().line)
        })
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn each_check_fires_and_holds_back() {
    let cases = [
        ("prefix_rule(['a'], 'prompt')\nprefix_rule(['a', 'b'])", "shadowed:2"),
        (
            "prefix_rule(['git', 'push', '-f'], 'forbidden')\nprefix_rule(['git', 'push', 'origin', '--force'])",
            "shadowed:2",
        ),
        ("prefix_rule(['a'], 'prompt', unless = ['b'])\nprefix_rule(['a', 'b'])", ""),
        ("prefix_rule(['a', 'b'], 'prompt')\nprefix_rule(['a', ['b', 'c']])", ""),
        (
            "prefix_rule(['rm', glob('-r*')], 'forbidden')\nprefix_rule(['rm', '-r'], 'forbidden')",
            "",
        ),
        ("prefix_rule(['a'])\nprefix_rule(['a'])", "redundant:2"),
        ("prefix_rule(['a', 'b'])\nprefix_rule(['a'])", "redundant:1"),
        ("prefix_rule(['a'], effect = 'run')\nprefix_rule(['a', 'b'], effect = 'read')", ""),
        ("prefix_rule(['a'], 'prompt')\nprefix_rule(['a', 'b'], 'prompt', human_only = True)", ""),
        ("prefix_rule(['sudo'])\nprefix_rule(['sudo', 'ls'])", "any-code:1"),
        (
            "prefix_rule(['python3.12'])\nprefix_rule(['bash', '-lc'])\nprefix_rule(['find', '.'])\nprefix_rule(['uv', 'run', 'node'])",
            "any-code:1 any-code:2 any-code:3 any-code:4",
        ),
        (
            "prefix_rule(['python', '-m', 'pytest'])\nprefix_rule(['node', 'a.js'])\nprefix_rule(['bash', '--version'])\nprefix_rule(['git', 'status'])",
            "",
        ),
        (
            "prefix_rule(['git status'])\nprefix_rule(['rm', '-rf /'], 'forbidden')\nprefix_rule(['git', 'stash drop'], 'prompt')",
            "several-words:1 several-words:2 several-words:3",
        ),
        ("prefix_rule(['make'], 'prompt', containing=['build --prod'])", "several-words:1"),
        ("prefix_rule(['git', 'commit', '-m', 'a b'])\nprefix_rule(['cat', 'my file'])", ""),
        (
            "prefix_rule(['git', 'log', '*'])\nprefix_rule(['npm', 'run', 'test:*'])",
            "literal-wildcard:1 literal-wildcard:2",
        ),
        ("prefix_rule(['rm', '-rf', '/*'], 'forbidden')\nprefix_rule(['ls', glob('*.rs')])", ""),
        (
            "prefix_rule(['/bin/zsh', '-lc', 'cd a && make'])\nprefix_rule(['ls', '|', 'wc'])",
            "saved-script:1 saved-script:2",
        ),
        (
            "prefix_rule(['git', 'push', '--force'], 'forbidden', not_match = ['git push origin --force'])",
            "restricted-example:1",
        ),
        (
            "prefix_rule(['git', 'push', '--force'], 'forbidden', not_match = ['git push --force-with-lease'])",
            "",
        ),
        (
            "prefix_rule(['a'], match = ['b'])\nexpect('a', 'prompt')",
            "failing-example:1 failing-example:2",
        ),
    ];
    for (rules, expected) in cases {
        assert_eq!(findings(rules), expected, "{rules}");
    }
}

/// With no note either, so every rule has examples.
#[test]
fn the_packs_are_clean_and_justify_their_restrictions() {
    for name in pack_names() {
        let mut lints = lint(&[Source::path(name)]).unwrap();
        // This profile is made by taking allows away.
        lints.retain(|lint| name != "std/review" || lint.check.name() != "shadowed");
        assert!(lints.is_empty(), "{name}: {}", lints[0].diagnostic);
        let rules = execgate_compiler::evaluate(&[Source::path(name)]).unwrap().rules;
        assert!(
            rules.iter().all(|rule| rule.justification.is_some() || !rule.decision.restricts()),
            "{name}"
        );
    }
}
