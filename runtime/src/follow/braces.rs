//! Brace expansion: `{a,b}` and `{1..9}`.

use std::io::Write;

use super::fields::{Origin, Piece, Splitter, Splitting};
use crate::{
    Flaw, MAX_DEPTH,
    follow::parse::{Flags, Kind, Operator},
    step::Dialect,
    word::{Shape, Span, Value},
};

/// A longer sequence stands as an unknown run of numbers.
const MAX_SEQUENCE: u64 = 256;

/// A word that expands to more than this many is unknown from there on.
const MAX_WORDS: usize = 4096;

/// A sequence with more leading zeros is unknown.
const MAX_PADDING: usize = 64;

enum Group {
    None,
    /// Shells differ on it, or it is too irregular to follow.
    Irregular,
    /// The positions of its braces.
    List(usize, usize),
    Sequence(usize, Sequence),
}

#[derive(Clone, Copy)]
struct Sequence {
    from: i64,
    to: i64,
    step: u64,
    /// The width of a number with its leading zeros; `None` for letters.
    width: Option<usize>,
}

impl Sequence {
    fn parse(text: &[u8]) -> Option<Self> {
        let mut fields = std::str::from_utf8(text).ok()?.split("..");
        let (from, to) = (fields.next()?, fields.next()?);
        let step =
            fields.next().map_or(Some(1), |step| step.parse().ok().filter(|&step| step > 0))?;
        if fields.next().is_some() || text.contains(&b'+') {
            return None;
        }
        if let (&[first], &[last]) = (from.as_bytes(), to.as_bytes())
            && ([first, last].iter().all(u8::is_ascii_lowercase)
                || [first, last].iter().all(u8::is_ascii_uppercase))
        {
            return Some(Self { from: first.into(), to: last.into(), step, width: None });
        }
        let is_padded =
            |number: &str| number.trim_start_matches('-').starts_with('0') && number.len() > 1;
        let width = if is_padded(from) || is_padded(to) { from.len().max(to.len()) } else { 0 };
        (width <= MAX_PADDING).then_some(())?;
        Some(Self {
            from: from.parse::<i32>().ok()?.into(),
            to: to.parse::<i32>().ok()?.into(),
            step,
            width: Some(width),
        })
    }
}

impl Splitter<'_> {
    /// Pushes the words made by the pieces from `base` on, which are those of the word at `index`.
    pub(super) fn expand_braces(&mut self, index: usize, base: usize, splitting: Splitting) {
        let whole = Span::new(base, self.pieces.len());
        let has_brace = |piece: &Piece| {
            piece.origin == Origin::Written && self.sheet.bytes(piece.text).contains(&b'{')
        };
        if !whole.of(self.pieces).iter().any(has_brace) {
            return self.make_fields(whole, splitting);
        }
        let marked = self.mark_braces(whole);
        if let Group::None = self.first_group(marked) {
            return self.make_fields(whole, splitting);
        }
        let source = self.tree.node(index).source;
        // Braces expand before anything else, so they can assemble an expansion: `{$,}x`, `$a{b,c}`.
        let text = self.sheet.bytes(source);
        let parts = &self.tree.nodes[index..self.tree.after(index)];
        let assembles = parts
            .iter()
            .any(|part| part.kind == Kind::Unquoted && self.sheet.bytes(part.text) == b"$");
        let extends_name = parts.iter().any(|part| {
            part.kind == Kind::Parameter(Operator::Value)
                && part.flags == Flags::BARE
                && matches!(
                    text.get(part.source.end.wrapping_sub(source.start) as usize),
                    Some(b'{' | b',' | b'}')
                )
        });
        if assembles {
            self.flaw = Some(Flaw::DataAsCode);
        } else if self.dialect == Dialect::Sh {
            self.flaw = Some(Flaw::Dialect);
        }
        if assembles || extends_name || splitting == Splitting::Assignment {
            return self.push_unknown_words();
        }
        self.alternatives(marked, self.stack.len() + MAX_WORDS);
    }

    fn push_unknown_words(&mut self) {
        self.stack.push(Value { shape: Shape::ANY | Shape::MANY, ..self.sheet.anything() });
    }

    /// Copies the pieces, with each written brace and comma as a piece of its own.
    fn mark_braces(&mut self, pieces: Span<Piece>) -> Span<Piece> {
        let start = self.pieces.len();
        for position in pieces.range() {
            let mut rest = self.pieces[position];
            while rest.origin == Origin::Written
                && let Some(at) = memchr::memchr3(b'{', b',', b'}', self.sheet.bytes(rest.text))
            {
                let mark = rest.text.skip(at).take(1);
                let origin = match self.sheet.bytes(mark) {
                    b"{" => Origin::Open,
                    b"," => Origin::Comma,
                    _ => Origin::Close,
                };
                self.pieces.extend((at > 0).then_some(Piece { text: rest.text.take(at), ..rest }));
                self.pieces.push(Piece { text: mark, origin, ..rest });
                rest.text = rest.text.skip(at + 1);
            }
            self.pieces
                .extend((rest.origin != Origin::Written || !rest.text.is_empty()).then_some(rest));
        }
        Span::new(start, self.pieces.len())
    }

    fn first_group(&mut self, span: Span<Piece>) -> Group {
        let has_dots = |piece: &Piece| {
            piece.origin == Origin::Written
                && self.sheet.bytes(piece.text).windows(2).any(|pair| pair == b"..")
        };
        let pieces = span.of(self.pieces);
        let mut depth = Some(0usize);
        for piece in pieces {
            depth = match piece.origin {
                Origin::Open => depth.map(|depth| depth + 1),
                Origin::Close => depth.and_then(|depth| depth.checked_sub(1)),
                _ => depth,
            };
        }
        if depth != Some(0) {
            let closes = pieces.iter().any(|piece| piece.origin == Origin::Close);
            let may_expand = closes
                && pieces.iter().any(|piece| piece.origin == Origin::Comma || has_dots(piece));
            return if may_expand { Group::Irregular } else { Group::None };
        }
        let mut work = 0;
        let mut found = Group::None;
        for open in (0..pieces.len()).filter(|&at| pieces[at].origin == Origin::Open) {
            let (mut has_comma, mut has_range, mut close) = (false, false, open);
            for (at, piece) in top_level(pieces, open) {
                has_comma |= piece.origin == Origin::Comma;
                has_range |= has_dots(piece);
                close = at;
            }
            work += close - open;
            let inside = &pieces[open + 1..close];
            found = match inside {
                _ if has_comma => Group::List(open, close),
                _ if work > self.sheet.fuel => Group::Irregular,
                _ if !has_range => continue,
                [only] => match Sequence::parse(self.sheet.bytes(only.text)) {
                    Some(sequence) => Group::Sequence(open, sequence),
                    None => Group::Irregular,
                },
                _ => Group::Irregular,
            };
            break;
        }
        self.sheet.spend(work + span.len());
        found
    }

    fn alternatives(&mut self, span: Span<Piece>, limit: usize) {
        if self.stack.len() > limit {
            return;
        }
        let first = span.start as usize;
        let group = if self.stack.len() == limit || self.sheet.fuel == 0 {
            Group::Irregular
        } else {
            self.first_group(span)
        };
        let with = |splitter: &mut Self, open: usize, middle: &dyn Fn(&mut Self), close: usize| {
            let start = splitter.pieces.len();
            splitter.pieces.extend_from_within(span.take(open).range());
            middle(splitter);
            splitter.pieces.extend_from_within(span.skip(close + 1).range());
            let pieces = Span::new(start, splitter.pieces.len());
            if splitter.depth > MAX_DEPTH {
                splitter.flaw = Some(Flaw::TooDeep);
            } else if splitter.sheet.spend(8) {
                splitter.depth += 1;
                splitter.alternatives(pieces, limit);
                splitter.depth -= 1;
            }
            splitter.pieces.truncate(start);
        };
        match group {
            Group::None => {
                let before = self.stack.len();
                self.make_fields(span, Splitting::Words);
                // An empty alternative is no word in bash, and an empty one in zsh.
                if self.stack.len() > limit
                    || self.stack.len() == before && self.dialect == Dialect::Zsh
                {
                    self.push_unknown_words();
                }
            }
            Group::Irregular => self.push_unknown_words(),
            Group::List(open, close) => {
                let mut from = open;
                while from < close && self.stack.len() <= limit {
                    let is_border = |(_, piece): &(usize, &Piece)| {
                        matches!(piece.origin, Origin::Comma | Origin::Close)
                    };
                    let to = top_level(span.of(self.pieces), from)
                        .find(is_border)
                        .map_or(close, |(at, _)| at);
                    with(
                        self,
                        open,
                        &|splitter| {
                            splitter.pieces.extend_from_within(first + from + 1..first + to)
                        },
                        close,
                    );
                    from = to;
                }
                if from < close {
                    self.push_unknown_words();
                }
            }
            Group::Sequence(open, sequence) => {
                let count = sequence.from.abs_diff(sequence.to) / sequence.step + 1;
                if count > MAX_SEQUENCE {
                    let (before, number) = (self.stack.len(), self.sheet.number());
                    let gap = if sequence.width == Some(0) && sequence.from.min(sequence.to) >= 0 {
                        number
                    } else {
                        self.sheet.anything()
                    };
                    with(
                        self,
                        open,
                        &|splitter| {
                            splitter.pieces.push(Piece {
                                text: gap.text,
                                shape: gap.shape,
                                origin: Origin::Quoted,
                            })
                        },
                        open + 2,
                    );
                    return self.stack[before..]
                        .iter_mut()
                        .for_each(|value| value.shape |= Shape::MANY);
                }
                for step in 0..count {
                    let item = sequence.from
                        + (step * sequence.step) as i64 * (sequence.to - sequence.from).signum();
                    let start = self.sheet.text.len();
                    match sequence.width {
                        // Writing to a vector cannot fail.
                        Some(width) => _ = write!(self.sheet.text, "{item:0width$}"),
                        None => self.sheet.text.push(item as u8),
                    }
                    let piece = Piece {
                        text: self.sheet.since(start),
                        shape: Shape::NONE,
                        origin: Origin::Written,
                    };
                    with(self, open, &|splitter| splitter.pieces.push(piece), open + 2);
                }
            }
        }
    }
}

/// The pieces after `from` that are in no inner group, up to and with the closing brace.
fn top_level(pieces: &[Piece], from: usize) -> impl Iterator<Item = (usize, &Piece)> {
    let levels = pieces.iter().enumerate().skip(from + 1).scan(1usize, |depth, (at, piece)| {
        let before = Some(*depth).filter(|&depth| depth > 0)?;
        *depth = before + usize::from(piece.origin == Origin::Open)
            - usize::from(piece.origin == Origin::Close);
        Some((before == 1).then_some((at, piece)))
    });
    levels.flatten()
}
