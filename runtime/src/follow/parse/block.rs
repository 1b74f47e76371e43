//! Testing 16 bytes at once for the kinds that the parser looks for.

pub(super) const BLOCK: usize = 16;

/// Bytes to look for, as inclusive ranges.
pub(super) type Ranges<const N: usize> = [(u8, u8); N];

/// A bit for each byte of `block` that is in one of `ranges`.
#[cfg(target_arch = "x86_64")]
#[expect(
    unsafe_code,
    reason = "the portable form is not vectorised, and costs a tenth of a decision"
)]
#[inline(always)]
pub(super) fn marks<const N: usize>(block: &[u8; BLOCK], ranges: Ranges<N>) -> u32 {
    use std::arch::x86_64::*;
    // SAFETY: every x86-64 processor has SSE2, and the load, which needs no
    // alignment, reads exactly the 16 bytes of `block`.
    unsafe {
        let bytes = _mm_loadu_si128(block.as_ptr().cast());
        let mut found = _mm_setzero_si128();
        for (low, high) in ranges {
            let offset = _mm_sub_epi8(bytes, _mm_set1_epi8(low as i8));
            let capped = _mm_min_epu8(offset, _mm_set1_epi8((high - low) as i8));
            found = _mm_or_si128(found, _mm_cmpeq_epi8(capped, offset));
        }
        _mm_movemask_epi8(found) as u32
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub(super) use portable_marks as marks;

/// Sets only the lowest of the bits that [`marks`] sets, which is all that callers read.
#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline(always)]
pub(super) fn portable_marks<const N: usize>(block: &[u8; BLOCK], ranges: Ranges<N>) -> u32 {
    let is_wanted = |byte: &u8| ranges.iter().any(|&(low, high)| (low..=high).contains(byte));
    block.iter().position(is_wanted).map_or(0, |at| 1 << at)
}

#[cfg(test)]
#[test]
fn both_forms_find_the_same_first_byte() {
    for first in 0..=u8::MAX {
        let block = std::array::from_fn(|at| first.wrapping_add(at as u8));
        let ranges = [(0, b'*'), (b'`', b'`'), (0x80, 0x90), (0xff, 0xff)];
        assert_eq!(
            marks(&block, ranges).trailing_zeros(),
            portable_marks(&block, ranges).trailing_zeros()
        );
    }
}
