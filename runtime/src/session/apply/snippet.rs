//! Replacing a snippet, whichever line endings it and the file have.

use memchr::memmem;

use crate::gate::patch::MAX_TEXT_LEN;

/// The ending that most of the text's lines have.
pub(super) fn usual_ending(text: &str) -> &'static str {
    let count = |ending| memmem::find_iter(text.as_bytes(), ending).count();
    if 2 * count("\r\n") > count("\n") { "\r\n" } else { "\n" }
}

pub(super) fn replace(text: &str, old: &str, new: &str, all: bool) -> Result<String, String> {
    let plain = |text: &str| text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let (haystack, old, new) = (text.replace("\r\n", "\n"), plain(old), plain(new));
    if old.is_empty() && !text.is_empty() {
        return Err("the old snippet is empty, so it matches everywhere".to_owned());
    }
    let finder = memmem::Finder::new(&old);
    let first = finder.find(haystack.as_bytes()).ok_or("the old snippet is not in the file")?;
    let rest = haystack.as_bytes().get(first + 1..);
    if let Some(second) = rest.and_then(|rest| finder.find(rest)).filter(|_| !all) {
        let line = |at| memchr::memchr_iter(b'\n', &haystack.as_bytes()[..at]).count() + 1;
        return Err(format!(
            "the old snippet matches several places, on lines {} and {} at least; add the text around the one that you mean",
            line(first),
            line(first + 1 + second)
        ));
    }
    if old == new {
        return Ok(text.to_owned());
    }
    let new = new.replace('\n', usual_ending(text));
    // An offset in the haystack lies one further on in the text for each CR before it.
    let (mut returns, mut passed) = (memmem::find_iter(text.as_bytes(), "\r\n").peekable(), 0);
    let mut in_text = |offset: usize| {
        while returns.next_if(|&at| at < offset + passed).is_some() {
            passed += 1;
        }
        offset + passed
    };
    let (mut result, mut copied) = (String::with_capacity(text.len() + new.len()), 0);
    for start in finder.find_iter(haystack.as_bytes()) {
        result.extend([&text[copied..in_text(start)], &new]);
        copied = in_text(start + old.len());
        if result.len() > 4 * MAX_TEXT_LEN {
            return Err(format!(
                "the result is over the limit of {} MiB",
                (4 * MAX_TEXT_LEN) >> 20
            ));
        }
    }
    Ok(result + &text[copied..])
}
