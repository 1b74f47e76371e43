//! What `echo` and `printf` print.

use crate::{
    step::{Dialect, Sheet},
    word::{ANY, Shape, Span, Value},
};

/// `words` start with the name of either. What is not certain of the text is a gap in it.
pub(super) fn echoed(sheet: &mut Sheet, words: Span<Value>, dialect: Dialect) -> Value {
    let start = sheet.text.len();
    let is_echo = sheet.word(sheet.words[words.start as usize]).is(b"echo");
    let exact =
        if is_echo { echo(sheet, words.skip(1), dialect) } else { printf(sheet, words.skip(1)) };
    if exact.is_none() {
        sheet.text.truncate(start);
        sheet.text.push(ANY);
        join(sheet, words.skip(1));
        sheet.text.push(ANY);
    }
    let shapes = words
        .of(&sheet.words)
        .iter()
        .map(|word| word.shape & (Shape::ANY | Shape::NUMBER | Shape::GLOB));
    let shape = shapes.fold(Shape::ANY.when(exact.is_none()), Shape::union);
    if !sheet.spend((sheet.text.len() - start) / 2) {
        return sheet.anything();
    }
    Value { shape, ..Value::literal(sheet.since(start)) }
}

fn join(sheet: &mut Sheet, words: Span<Value>) {
    for position in words.range() {
        sheet.text.extend((position > words.start as usize).then_some(b' '));
        sheet.repeat(sheet.words[position].text);
    }
}

fn echo(sheet: &mut Sheet, mut words: Span<Value>, dialect: Dialect) -> Option<()> {
    let first = |sheet: &Sheet, words: Span<Value>| words.of(&sheet.words).first().copied();
    let is_bash = dialect == Dialect::Bash;
    let has_escapes = is_bash && first(sheet, words).is_some_and(|it| sheet.word(it).is(b"-e"));
    words = words.skip(usize::from(has_escapes));
    first(sheet, words).is_none_or(|it| !sheet.word(it).may_start_with(b'-')).then_some(())?;
    let start = sheet.text.len();
    join(sheet, words);
    // Without `-e`, shells and their settings differ on a backslash.
    if sheet.text[start..].contains(&b'\\') {
        let joined = sheet.text.split_off(start);
        let mut bytes = has_escapes.then(|| joined.into_iter())?;
        while let Some(byte) = bytes.next() {
            sheet.text.push(if byte == b'\\' { unescaped(bytes.next()?)? } else { byte });
        }
    }
    sheet.text.push(b'\n');
    Some(())
}

/// Only `%s` is read.
fn printf(sheet: &mut Sheet, words: Span<Value>) -> Option<()> {
    let format = sheet.word(*words.of(&sheet.words).first()?).known()?.to_vec();
    let is_plain =
        !format.starts_with(b"-") && !words.of(&sheet.words).iter().any(|it| it.is_many());
    let mut rest = is_plain.then_some(words.skip(1))?;
    loop {
        let (left, mut bytes) = (rest.len(), format.iter().copied());
        sheet.spend(format.len()).then_some(())?;
        while let Some(byte) = bytes.next() {
            match (byte, matches!(byte, b'\\' | b'%').then(|| bytes.next())) {
                (_, None) => sheet.text.push(byte),
                (b'\\', Some(next)) => sheet.text.push(unescaped(next?)?),
                (_, Some(Some(b'%'))) => sheet.text.push(b'%'),
                (_, Some(Some(b's'))) => {
                    sheet.repeat(
                        rest.of(&sheet.words).first().map(|it| it.text).unwrap_or_default(),
                    );
                    rest = rest.skip(1);
                }
                _ => return None,
            }
        }
        if rest.is_empty() || rest.len() == left {
            return Some(());
        }
    }
}

fn unescaped(letter: u8) -> Option<u8> {
    match letter {
        b'n' => Some(b'\n'),
        b't' => Some(b'\t'),
        b'\\' => Some(b'\\'),
        _ => None,
    }
}
