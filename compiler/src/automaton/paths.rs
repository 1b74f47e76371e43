//! Path rules, as tries over path components.

use std::rc::Rc;

use execgate_runtime::{
    Access,
    build::reading::{fold, plain_path},
    build::tables::{Accept, Conditions, Id, PathRoots},
};

use super::{
    Builder, check_pattern,
    patterns::few_words,
    trie::{Label, Purpose, Sequence, Step},
};
use crate::model::{Anchor, Subject, Word};

/// A component as written and case-folded. The runtime tries a name in both forms too.
fn in_any_case(word: &Word) -> Vec<Word> {
    let folded = match word {
        Word::Literal(name) => Word::Literal(fold(name)),
        Word::Glob(glob) => Word::Glob(glob.to_ascii_lowercase()),
        other => other.clone(),
    };
    // Folding can turn a range such as `[A-_]` around.
    let is_new = folded != *word && check_pattern(&folded).is_ok();
    [word.clone()].into_iter().chain(is_new.then_some(folded)).collect()
}

/// The names that a glob such as `{home,Users}` stands for, which are found by one look-up.
fn alternatives(word: &Word) -> Vec<Word> {
    let names =
        matches!(word, Word::Glob(glob) if glob.contains('{')).then(|| few_words(word)).flatten();
    names.map_or_else(|| vec![word.clone()], |names| names.into_iter().map(Word::Literal).collect())
}

/// Whether a path starts as `/private/etc` does, which the runtime also tries as `/etc`.
fn is_in_private(components: &[Option<Word>]) -> bool {
    let [Some(Word::Literal(first)), Some(Word::Literal(second)), ..] = components else {
        return false;
    };
    !plain_path(&format!("/{first}/{second}")).ends_with(&fold(&format!("{first}/{second}")))
}

impl Builder<'_> {
    /// The tries for `access`. `accepts` has an entry for each rule.
    pub(super) fn path_roots(&mut self, access: Access, accepts: &[Accept]) -> Id<PathRoots> {
        let [mut root, mut home, mut workspace, mut scratch, mut names] = [const { Vec::new() }; 5];
        let cancels = self.out.push(Conditions { cancels: true, ..Self::no_conditions() });
        let floats = self.out.push(Conditions { floats: true, ..Self::no_conditions() });
        let any_depth: Step = Rc::from([Label::AnyDepth]);
        for (rule, &accept) in self.rules.rules.iter().zip(accepts) {
            let restricts = rule.decision.restricts();
            // Reading needs no allow, but for its `lifts`.
            let Subject::Paths(paths) = &rule.subject else { continue };
            if !paths.access.contains(&access)
                || !access.writes() && !restricts && rule.lifts.is_empty()
            {
                continue;
            }
            self.current = Some(rule.location.clone());
            let globs = paths
                .paths
                .iter()
                .map(|glob| (glob, false))
                .chain(paths.unless.iter().map(|glob| (glob, true)));
            for (glob, is_exception) in globs {
                let last = glob.components.last().cloned().flatten();
                // Whatever makes a decision stricter holds for every spelling of the path.
                let ignores_case = restricts != is_exception;
                let mut components = &glob.components[..];
                if ignores_case && glob.anchor == Anchor::Root && is_in_private(components) {
                    components = &components[1..];
                }
                let mut step = |word: &Option<Word>| match word {
                    Some(word) if ignores_case => {
                        self.step(&Vec::from_iter(alternatives(word).iter().flat_map(in_any_case)))
                    }
                    Some(word) => self.step(&alternatives(word)),
                    None => any_depth.clone(),
                };
                let mut steps: Vec<Step> = components.iter().map(&mut step).collect();
                let is_floating = glob.components.iter().rev().skip(1).any(Option::is_none);
                // Naming a folder restricts, or excepts, what is in it.
                if (restricts || is_exception)
                    && last.as_ref().is_some_and(|word| word.literal().is_some())
                {
                    steps.push(any_depth.clone());
                }
                // Listing a folder shows the names that `folder/*` is about.
                if access == Access::List && !is_exception && last == Some(Word::Glob("*".into())) {
                    steps.pop();
                    if steps.last() != Some(&any_depth) {
                        steps.push(any_depth.clone());
                    }
                }
                let mut sequence = Sequence::new(
                    steps,
                    if is_exception { Accept { conditions: cancels, ..accept } } else { accept },
                );
                if restricts && !is_exception {
                    sequence.beneath = Some(if is_floating {
                        Accept { conditions: floats, ..accept }
                    } else {
                        accept
                    });
                    // A fixed place outside the workspace is often a folder, with any names in it.
                    let is_name = is_floating || glob.anchor == Anchor::Workspace;
                    let name = last.filter(|word| is_name || word.literal().is_none());
                    let name = name.unwrap_or(Word::Glob("*".to_owned()));
                    names.push(Sequence::new(vec![self.step(&in_any_case(&name))], accept));
                }
                match glob.anchor {
                    Anchor::Root => root.push(sequence),
                    Anchor::Home => home.push(sequence),
                    Anchor::Scratch => scratch.push(sequence),
                    Anchor::Workspace => workspace.push(sequence),
                }
            }
        }
        let roots = PathRoots {
            root: self.trie(&root, Purpose::Literal),
            home: self.trie(&home, Purpose::Literal),
            workspace: self.trie(&workspace, Purpose::Literal),
            scratch: self.trie(&scratch, Purpose::Literal),
            names: self.trie(&names, Purpose::Names),
        };
        self.push_unless_empty(roots)
    }
}
