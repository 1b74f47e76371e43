//! Tables of format 1, as format 2 has them.
//!
//! Format 2 added tables after the last, fields at the end of some records, and tags and bits. Zero
//! means "none" in all of those, so padding is the whole upgrade.

use std::ops::Range;

use super::{
    Conditions, LAYOUT, OptionSpec, PathRoots, Record, Root, RuleRecord, Syntax, TABLE_COUNT, Wire,
};
use crate::LoadError;

pub(super) const FORMAT_1_TABLES: usize = 23;

/// The tables whose records have grown, and the size that those had.
const FORMAT_1_SIZES: [(usize, usize); 6] = [
    (Conditions::TABLE, Conditions::SIZE - 4),
    (Root::TABLE, 76),
    (RuleRecord::TABLE, 27),
    (PathRoots::TABLE, 16),
    (Syntax::TABLE, 52),
    (OptionSpec::TABLE, 13),
];

/// Appends each table that has changed to `bytes`, and makes `places` point there.
pub(super) fn upgrade(
    bytes: &mut Vec<u8>,
    places: &mut [Range<usize>; TABLE_COUNT],
) -> Result<(), LoadError> {
    for (table, old_size) in FORMAT_1_SIZES {
        let ((name, size, _), start) = (LAYOUT[table], bytes.len());
        if !places[table].len().is_multiple_of(old_size) {
            return Err(LoadError::Malformed(name));
        }
        for record in places[table].clone().step_by(old_size) {
            bytes.extend_from_within(record..record + old_size);
            bytes.resize(bytes.len() + size - old_size, 0);
        }
        places[table] = start..bytes.len();
    }
    for (place, (_, size, _)) in places.iter_mut().zip(LAYOUT).skip(FORMAT_1_TABLES) {
        *place = bytes.len()..bytes.len() + size;
        bytes.resize(place.end, 0);
    }
    Ok(())
}
