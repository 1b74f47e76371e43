//! Quick tests of bytes: by table, or eight at once. Most words and paths are too short for a library call to pay.

const ONES: u64 = u64::MAX / 0xff;
const HIGH: u64 = ONES << 7;

/// Up to seven bytes as one number, with the first lowest.
#[inline(always)]
pub(crate) fn packed(short: &[u8]) -> u64 {
    let len = short.len();
    match (short.first_chunk(), short.last_chunk()) {
        (Some(&start), Some(&end)) => {
            u64::from(u32::from_le_bytes(start))
                | u64::from(u32::from_le_bytes(end)) << (8 * (len - 4))
        }
        _ if len == 0 => 0,
        _ => {
            let placed = |at: usize| u64::from(short[at]) << (8 * at);
            placed(0) | placed(len / 2) | placed(len - 1)
        }
    }
}

/// The high bit of each byte of `block` that is `byte`.
#[inline(always)]
pub(crate) fn marks(block: u64, byte: u8) -> u64 {
    let other = block ^ (ONES * u64::from(byte));
    !(((other & !HIGH) + !HIGH) | other) & HIGH
}

/// Whether `test` holds for any block of `text`. Blocks overlap, so that any two neighbours are in one,
/// and a short text is padded with zeros.
#[inline(always)]
fn any_block(mut text: &[u8], test: impl Fn(u64) -> bool) -> bool {
    let Some(&last) = text.last_chunk() else { return test(packed(text)) };
    while let Some((&block, [_, ..])) = text.split_first_chunk() {
        if test(u64::from_le_bytes(block)) {
            return true;
        }
        text = &text[7..];
    }
    test(u64::from_le_bytes(last))
}

/// Whether folding could change `text`: it has a capital letter, or a byte beyond ASCII.
#[inline]
pub(crate) fn has_case(text: &[u8]) -> bool {
    let from = |block: u64, least: u8| (block & !HIGH) + ONES * u64::from(0x80 - least);
    any_block(text, |block| (from(block, b'A') & !from(block, b'Z' + 1) | block) & HIGH != 0)
}

/// Whether a slash in `text` follows a dot or a slash.
#[inline]
pub(crate) fn has_slash_after_dot_or_slash(text: &[u8]) -> bool {
    any_block(text, |block| marks(block | ONES, b'/') << 8 & marks(block, b'/') != 0)
}

/// The length of `text` up to its first `byte`.
#[inline]
pub(crate) fn len_before(text: &[u8], byte: u8) -> usize {
    let (blocks, rest) = text.as_chunks();
    let first = |block| marks(block, byte).trailing_zeros() as usize / 8;
    for (at, &block) in blocks.iter().enumerate() {
        if let len @ ..8 = first(u64::from_le_bytes(block)) {
            return 8 * at + len;
        }
    }
    8 * blocks.len() + first(packed(rest)).min(rest.len())
}

/// The length of the start that `a` and `b` have in common.
#[inline]
pub(crate) fn shared_len(a: &[u8], b: &[u8]) -> usize {
    let blocks = a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0);
    let len = 8 * blocks.take_while(|(a, b)| a == b).count();
    len + a[len..].iter().zip(&b[len..]).take_while(|(a, b)| a == b).count()
}

pub(crate) const fn byte_set(bytes: &[u8]) -> [bool; 256] {
    let (mut set, mut position) = ([false; 256], 0);
    while position < bytes.len() {
        set[bytes[position] as usize] = true;
        position += 1;
    }
    set
}

#[inline(always)]
pub(crate) fn is_among(byte: u8, set: &[bool; 256]) -> bool {
    set[usize::from(byte)]
}

/// The ASCII letters and digits, and `others`.
pub(crate) const fn alphanumerics_and(others: &[u8]) -> [bool; 256] {
    let (mut set, mut byte) = (byte_set(others), 0u8);
    while byte.is_ascii() {
        set[byte as usize] |= byte.is_ascii_alphanumeric();
        byte += 1;
    }
    set
}

#[cfg(test)]
#[test]
fn blocks_give_what_single_bytes_do() {
    let mut random = fastrand::Rng::with_seed(1);
    let bytes = b"aaaaaaaaaaaaaaaaaa./0@AZ[\0\x7f\x80\xae\xaf\xff";
    for _ in 0..20_000 {
        let len = random.usize(..28);
        let text = Vec::from_iter((0..len).map(|_| bytes[random.usize(..bytes.len())]));
        let is_special = |byte: &u8| byte.is_ascii_uppercase() || !byte.is_ascii();
        assert_eq!(has_case(&text), text.iter().any(is_special), "{text:?}");
        let is_odd = |pair: &[u8]| matches!(pair, b"./" | b"//");
        assert_eq!(has_slash_after_dot_or_slash(&text), text.windows(2).any(is_odd), "{text:?}");
        for byte in [b'/', 0] {
            let expected = text.iter().position(|&own| own == byte).unwrap_or(len);
            assert_eq!(len_before(&text, byte), expected, "{text:?}");
        }
        let shared = random.usize(..=len);
        assert_eq!(shared_len(&text, &[&text[..shared], b"-tail"].concat()), shared);
    }
}
