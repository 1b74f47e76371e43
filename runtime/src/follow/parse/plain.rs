//! Scripts that are nothing but words.

use super::{Dialect, Flags, Join, Kind, MAX_SCRIPT_LEN, Parser, Reading, Tree};
use crate::word::Span;

/// The words of each command, if the script is only commands of literal words, joined by `;`,
/// `&&`, `||`, `|` or newlines.
pub fn plain_commands(script: &str) -> Option<Vec<Vec<String>>> {
    if script.len() > MAX_SCRIPT_LEN || script.contains('\0') {
        return None;
    }
    let (mut tree, mut text) = (Tree::default(), script.as_bytes().to_vec());
    let span = Span::new(0, text.len());
    if Parser::parse(&mut tree, &mut text, span, Reading::Script, Dialect::Bash, 0).is_some() {
        return None;
    }
    let (mut commands, mut end) = (Vec::<Vec<String>>::new(), 0);
    for node in tree.nodes.get(1..)? {
        match node.kind {
            Kind::Simple if node.flags == Flags::NONE && node.join != Join::Background => {
                commands.push(Vec::new())
            }
            Kind::Literal => {
                // `time` and comments leave no node.
                let gap = script.get(end..node.source.start as usize)?;
                gap.bytes().all(|byte| b" \t\n;&|".contains(&byte)).then_some(())?;
                end = node.source.end as usize;
                commands.last_mut()?.push(str::from_utf8(node.text.of(&text)).ok()?.to_owned())
            }
            _ => return None,
        }
    }
    Some(commands)
}
