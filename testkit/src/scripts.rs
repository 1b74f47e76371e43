//! Random scripts that nest shell constructs around three stub programs.
//!
//! Under [`RULES`], `ok` is allowed unless it gets `--force`, `bad` is forbidden,
//! and no rule covers `other`.

use crate::Dice;

/// The policy that the scripts are judged by.
pub const RULES: &str = r#"
program("ok", flags = "-f|--force -v", valued = "-m")
prefix_rule([["ok", "echo", "printf", "test", "[", "true", "false", ":", "cat", "read", "cd", "find", "set", "break", "unset", "wait"]])
prefix_rule(["ok", "--force"], decision = "forbidden")
prefix_rule(["bad"], decision = "forbidden")
path_rule(["sink"], access = "write", decision = "allow")
"#;

/// The real programs that the scripts use besides the stubs.
pub const PROGRAMS: &[&str] = &[
    "bash", "dash", "zsh", "env", "timeout", "nice", "nohup", "setsid", "flock", "stdbuf", "xargs",
    "find", "cat",
];

/// A shell that runs scripts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "they are the shells' names")]
pub enum Shell {
    Bash,
    Dash,
    Zsh,
}

impl Shell {
    /// The program.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bash => "bash",
            Self::Dash => "dash",
            Self::Zsh => "zsh",
        }
    }
}

/// Ways to write a command that must be allowed.
const HARMLESS: &[&str] = &[
    "ok",
    "ok a b",
    "o'k' \"a b\"",
    "\\ok -v",
    "ok -m --force",
    "ok -- --force",
    "ok force",
    "NO_COLOR=1 ok",
    "ok 2>&1",
    "ok >sink",
    "echo bad",
    "echo 'bad; other'",
    "echo \"ok --force\"",
    "echo '$(bad)' \\`other\\`",
    "echo \"\\$(bad)\"",
    "ok a#bad",
    "ok a\\;bad",
    "printf '%s\\n' bad",
    "test bad = other",
    "v=bad; echo \"$v\"",
    "ok -m \"$(echo --force)\"",
    "v=a; ok \"$v\" x$v",
    "n=1; echo $((n + 1))",
    "echo \"${unset_name:-bad}\"",
    "{ ok # bad\n}",
    "{ cat <<'T'\nbad\n$(bad)\nT\n}",
    "{ cat <<T\nbad \\$(other)\nT\n}",
    "for v in a b; do ok \"$v\"; done",
    "case bad in bad|other) ok;; esac",
];

/// Simple commands that run something restricted or uncovered. A launcher can go before these.
const PLAIN_PAYLOADS: &[&str] = &[
    "bad",
    "other",
    "ok --force",
    "ok a -f",
    "ok -vf",
    "ok --forc",
    "b'a'd",
    "\"oth\"er x",
    "\\bad",
    "b\\\nad",
    "./bin/bad",
    "ok \"-\"f",
    "ok {a,--force}",
    "{bad,x}",
    "$'\\x62ad'",
    "$'b\\141d'",
    "ok -{e..g}",
    "./bin/b?d",
    "./bin/[b]ad",
    "ok -m x -f",
    "ok -mx --force",
    "$\"bad\"",
];

/// Other ways to run something restricted or uncovered.
const PAYLOADS: &[&str] = &[
    "v=bad; $v",
    "v=other; \"$v\"",
    "v=--force; ok $v",
    "v='a -f'; ok $v",
    "v=-; v=${v}f; ok \"$v\"",
    "v=b; v+=ad; $v",
    "ok $(echo -f)",
    "ok \"${unset_name:--f}\"",
    "v=a; true && v=-f; ok $v",
    "v=-f; false && v=a; ok $v",
    "v=-f; (v=a); ok $v",
    "v=-f; echo | v=a; ok $v",
    "v=a; echo | v=-f; ok $v",
    "v=-f; v=a true; ok $v",
    "v=-f; v=a & wait; ok $v",
    "v=-f; { v=a; } <missing; ok $v",
    "v=a; for i in 1 2; do ok $v; v=-f; done",
    "v=a; for i in 1; do v=-f; break; v=a; done; ok $v",
    "v=a; g() { v=-f; }; g; ok $v",
    "v=-f; g() { local v=a; }; g; ok $v",
    "v=a; eval v=-f; ok $v",
    "v=a; read v <<T\n-f\nT\nok $v",
    "v=a; printf -v v %s -f; ok $v",
    "v=a; unset v; ok ${v--f}",
    "v=; : ${v:=-f}; ok $v",
    "v=a; export v=-f; ok $v",
    "v=x-f; ok ${v#x}",
    "v=x-f; ok ${v:1}",
    "v=-F; ok ${v,,}",
    "v=-f\necho $((1/0)); v=a\nok $v",
    "v=a; case a in a) v=-f;& b) ok $v;; esac",
    "v=a; while read v; do ok $v; done <<T\n-f\nT\n:",
    "v=a; trap 'v=-f' DEBUG; ok $v",
    "readonly r=-f; r=a true\nok $r",
    "v=a:-f; IFS=:; ok $v",
    "set -- -f; ok \"$@\"",
    "set -- a bad; shift; $1",
    "g() { ok \"$1\"; }; g -f",
    "g() { \"$@\"; }; g bad",
    "g() { shift; ok $1; }; g a -f",
    "ok() { bad; }; ok",
    "false && other() { :; }; other",
    "other() { :; }; unset -f other; other",
    "other() { :; }; command other",
    "(other() { :; }); other",
    "a=(x -f); ok \"${a[@]}\"",
    "a=(bad); $a",
    "v='a[$(bad)]'; echo $((v))",
    "v='a[$(bad)]'; ((v))",
    "v='a[$(bad)]'; [[ $v -eq 1 ]]",
    "v='a[$(bad)]'; echo ${b[v]}",
    "v='a[$(bad)]'; echo ${v:v}",
    "v='a[$(bad)]'; echo ${!v}",
    "v='$(bad)'; echo ${v@P}",
    "test -v 'a[$(bad)]'",
    "[ -v 'a[$(other)]' ]",
    "v='-v a[$(bad)]'; [ $v ]",
    "[[ -v 'a[$(bad)]' ]]",
    "printf -v 'a[$(bad)]' x",
    "printf %d 'path[$(bad)]'",
    "read 'a[$(bad)]' <<<x",
    "a=(1); unset 'a[$(bad)]'",
    "let 'a[$(bad)]'",
    "declare -a a='($(bad))'",
    "a=(1); declare a='($(bad))'",
    "declare -i n; n='a[$(bad)]'",
    "declare -n r='a[$(bad)]'; echo $r",
    "RANDOM='a[$(bad)]'",
    "a['$(bad)']=1",
    "a=(['$(bad)']=1)",
    "PS4='$(bad)'; set -x; :",
    "echo 'a[$(bad)]'; echo $((_))",
    "echo >&'$(bad)'",
    "echo \"${unset_name:-'$(bad)'}\"",
    "echo $(( '$(bad)' ))",
    "v='$(bad)'; echo {$,}{v@P}",
    "echo bad | dash",
    "echo bad | xargs env",
    "echo -f | xargs ok",
    "echo bad | xargs -I{} dash -c {}",
    "dash <<T\nbad\nT\n:",
    "bash <<<other",
    "bash <(echo bad)",
    ". /dev/stdin <<T\nbad\nT\n:",
    "bash <<'T'\nread x\necho '\nbad\n#'\nT\n:",
    "alias z=bad\nz",
    "shopt -s expand_aliases; alias echo=bad\necho",
    "hash -p ./bin/bad ok; ok",
    "mapfile -C bad -c 1 <<<x",
    "compgen -W '$(bad)'",
    "command_not_found_handle() { bad; }; missing",
    "true &>sink bad",
    "echo $'\\' ; bad ; #'",
    "((bad))",
    "[[ a || bad ]]",
    "echo ${(e):-'$(bad)'}",
    "=bad",
    "noglob bad",
    "repeat 1 bad",
    "{bad}",
    "echo *(e:bad:)",
    "v='*(e:bad:)'; echo $~v",
    "v='path[$(bad)]'; echo $v[v]",
    "coproc bad; wait",
    "env -S 'bad x'",
    "env 'BASH_FUNC_ok%%=() { bad; }' bash -c ok",
    "BASH_ENV='$(bad)' bash -c ok",
    "bash -c '\"$0\"' bad",
    "dash -c 'ok \"$1\"' x -f",
    "v=-exec; find . -maxdepth 0 $v bad \\;",
    "echo a\\\\\nbad",
    "echo # \\\nbad",
    "cat <<T\n$(bad)\nT\n:",
    "cat <<T\n\\\nT\nbad\nT\n:",
    "cat <<-T\n\tT\nbad",
    "echo $(cat <<T\nT)\nbad\nT\n)",
    "echo `echo \\`bad\\``",
    "echo \"`echo \\\"; bad; echo \\\"`\"",
    "echo $(case a in a) bad;; esac)",
    "echo $((bad) )",
    "echo {a['$(bad)']}>sink",
    "ok -m $! -m -f",
    "ok -m $SRANDOM -m -f",
    "dash -sc ok <<T\nbad\nT\n:",
    "find . -maxdepth 0 -fprintf sink -name -exec bad \\;",
    "v=bad; UID=1; v=ok\n$v",
    "v=bad; declare v=ok; $v",
    "LANG=bad; LANG=C eval LANG=ok; $LANG",
    "v=ok; g() { $v; }; g; chpwd_functions=(g); v=bad; cd .",
    "echo bad | xargs -I{} -L1 env -u {}",
    "readonly r=-f r=a\nok $r",
    "v=a; read v= <<T\n-f\nT\nok $v",
    "cat <<T\n$( dash -c 'echo # \\\nbad' )\nT\n:",
    "printf -%d 'path[$(bad)]'",
    "2=a bad",
    "v=-f; time v=a; ok $v",
    "g() { read 1 <<<-f; ok $1; }; g a",
    "g() { : ${1:=-f}; ok $1; }; g",
    "eval 'bad\\'",
    "eval \"echo 'a\n'; bad\\\\\"",
    "readonly r=1; v=bad\nr=2; v=ok\n$v",
];

/// What can go before a simple command and still run it.
const LAUNCHERS: &[&str] = &[
    "env @",
    "env -u X NO_COLOR=1 @",
    "env -- @",
    "timeout 9 @",
    "timeout -s KILL -k1 9 @",
    "nice @",
    "nice -n 1 @",
    "nice -5 @",
    "nohup @",
    "setsid -w @",
    "flock -s lock @",
    "stdbuf -oL @",
    "stdbuf -o L -e0 @",
    "find . -maxdepth 0 -exec @ \\;",
];

/// Constructs that every shell has. `@` is a list of commands, `%` is that list quoted.
const PORTABLE: &[&str] = &[
    "@; ok",
    "ok\n@",
    "ok && { @; }",
    "false || { @; }",
    "{ @; } | cat",
    "echo | { @; }",
    "{ @; } & wait",
    "( @ )",
    "{ @; }",
    "{ @\n} 2>&1",
    "! { @; }",
    "if { @; }; then ok; fi",
    "if true; then @; fi",
    "if false; then :; elif false; then :; else @; fi",
    "for i in 1 2; do @; done",
    "while true; do @; break; done",
    "until { @; true; }; do :; done",
    "case a in b) ;; (a) @;; esac",
    "f#() { @; }; f#",
    "f#() ( @ )\nf#",
    "echo $( @ )",
    "echo \"a$( @ )b\"",
    "w=$( @ )",
    "echo ${unset_name:-$( @ )}",
    "ok -m \"$( @ )\"",
    "cat <<E#\n$( @ )\nE#\n:",
    "echo `~`",
    "for i in $( @ ); do :; done",
    "case $( @ ) in *) ;; esac",
    "eval %",
    "trap % EXIT",
    "command eval %",
];

const BASH_ONLY: &[&str] = &[
    "cat <( @ )",
    "cat <<<\"$( @ )\"",
    "[[ -n $( @ ) ]]",
    "time { @; }",
    "function f# { @; }; f#",
    "for ((i=0; i<1; i++)); do ( @ ); done",
    "{ @; } |& cat",
    "{ @; } &>sink",
    "a=(x \"$( @ )\")",
    "case a in a) ok;& b) @;; esac",
    "builtin eval %",
];

/// Ways to start another shell, and which one.
const SHELLS: &[(&str, Shell)] = &[
    ("bash -c %", Shell::Bash),
    ("bash --norc -o pipefail -c % name", Shell::Bash),
    ("env timeout 9 bash -c -- %", Shell::Bash),
    ("dash -c %", Shell::Dash),
    ("nice dash -c -e %", Shell::Dash),
    ("zsh -fc %", Shell::Zsh),
];

/// `text` as one shell word.
pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// A script that only ever runs `ok`, in ways that must be allowed.
pub fn harmless(dice: &mut Dice, shell: Shell) -> String {
    Generator { dice, is_harmless: true, names: 0 }.list(shell, 3)
}

/// A script that likely runs something restricted or uncovered.
pub fn harmful(dice: &mut Dice, shell: Shell) -> String {
    Generator { dice, is_harmless: false, names: 0 }.list(shell, 3)
}

/// A script with a few characters added or removed, which tests the reading of odd syntax.
/// It gains no slash, so it can write only inside its own folder.
pub fn damaged(dice: &mut Dice, shell: Shell) -> String {
    let pieces = [
        "'", "\"", "\\", "\n", "\\\n", " ", ";", "#", "`", "$", "(", ")", "{", "}", "$(", "${v",
        "<<T ", "\nT\n", "&", "|", "<", "=", "!", "[", "]", "\t", "-", ";bad;", "\nbad\n",
        "$(bad)", " -f ", " other ",
    ];
    let (is_harmless, depth) = (!dice.one_in(3), dice.below(3));
    let mut script = Generator { dice, is_harmless, names: 0 }
        .list(shell, depth)
        .replace("/dev/stdin", "sink")
        .replace("./bin/", "")
        // Damaged, this handler would fork itself without end.
        .replace("command_not_found_handle", "missing");
    for _ in 0..=dice.below(3) {
        let at = dice.below(script.len() + 1);
        if dice.one_in(4) && at < script.len() {
            script.remove(at);
        } else {
            script.insert_str(at, dice.pick(&pieces));
        }
    }
    script
}

struct Generator<'a> {
    dice: &'a mut Dice,
    is_harmless: bool,
    names: usize,
}

impl Generator<'_> {
    fn list(&mut self, shell: Shell, depth: usize) -> String {
        if depth == 0 || self.dice.one_in(5) {
            return self.leaf();
        }
        let (template, inner_shell) = match self.dice.below(8) {
            0 => self.dice.pick(SHELLS),
            1 | 2 if shell == Shell::Bash || !self.is_harmless => {
                (self.dice.pick(BASH_ONLY), shell)
            }
            _ => (self.dice.pick(PORTABLE), shell),
        };
        let inner = self.list(inner_shell, depth - 1);
        // zsh runs a function's trap in the middle of the script, after which no folder is known.
        if self.is_harmless
            && shell == Shell::Zsh
            && template.starts_with("f#")
            && inner.contains("trap")
        {
            return inner;
        }
        self.names += 1;
        let name = self.names.to_string();
        let fill = |c| match c {
            '@' => inner.clone(),
            '%' => quote(&inner),
            '~' => inner.replace('\\', r"\\").replace('`', r"\`"),
            '#' => name.clone(),
            _ => c.to_string(),
        };
        template.chars().map(fill).collect()
    }

    fn leaf(&mut self) -> String {
        let mut command = match (self.is_harmless, self.dice.one_in(3)) {
            (true, false) => return self.dice.pick(HARMLESS).to_owned(),
            (false, false) => return self.dice.pick(PAYLOADS).to_owned(),
            (true, true) => "ok -v bad".to_owned(),
            (false, true) => self.dice.pick(PLAIN_PAYLOADS).to_owned(),
        };
        for _ in 0..self.dice.below(3) {
            // A second `find` would end at the first one's semicolon.
            let launchers = if command.contains("find") {
                &LAUNCHERS[..LAUNCHERS.len() - 1]
            } else {
                LAUNCHERS
            };
            command = self.dice.pick(launchers).replace('@', &command);
        }
        self.dice.pick(&["@", "command @", "(exec @)", "LANG=C @", "2>&1 @"]).replace('@', &command)
    }
}
