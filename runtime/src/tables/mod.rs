//! The tables inside an artifact: written by the compiler, walked in place here.
//!
//! Each table is an array of fixed-width records, which refer to one another by [`Id`]. Record 0 of
//! every table is all zeros and means "none", so that following a missing reference needs no branch.
//! Loading checks every reference, so after that no look-up can fail.

#![allow(missing_docs, reason = "a record's comment covers its plain fields")]

mod automaton;
mod clauses;
mod code;
mod dict;
mod filter;
mod habits;
mod key;
mod options;
mod pattern;
mod records;
mod shortcuts;
mod upgrade;
mod wire;

pub use automaton::{Automaton, Row};
pub use clauses::{ArgumentRole, Clauses, Source, SourceKind};
pub use code::{Language, Meaning, Runner, TaskManner};
pub use dict::{Dict, Entry, MAX_DICT_LEN, Slot};
pub use filter::OptionFilter;
pub use habits::{Filter, Habits, Manner, Output, Stock};
pub use key::Key;
pub use options::*;
pub use pattern::FILED_PREFIX_LEN;
pub use records::*;
pub use shortcuts::Shortcut;
pub(crate) use shortcuts::Stop;

pub use wire::{Id, List, Record, Text, Wire};

use std::{
    borrow::Cow,
    ops::Range,
    sync::atomic::{AtomicU64, Ordering},
};

use crate::{Header, LoadError};

macro_rules! tables {
    ($($index:literal $name:literal $type:ty,)+) => {
        const TABLE_COUNT: usize = [$($index),+].len();

        $(impl Record for $type { const TABLE: usize = $index; })+

        /// Each table's name, record size and check.
        const LAYOUT: [(&str, usize, fn(&[u8], &Counts) -> bool); TABLE_COUNT] =
            [$(($name, <$type>::SIZE, all_valid::<$type>)),+];
    };
}

tables! {
    0 "root" Root,
    1 "state" State,
    2 "slot" Slot,
    3 "edge" Entry<State>,
    4 "accept" Accept,
    5 "rule" RuleRecord,
    6 "branch" Branches,
    7 "pattern edge" PatternEdge,
    8 "pattern" Pattern,
    9 "condition" Conditions,
    10 "item" Item,
    11 "option form" OptionForm,
    12 "path root" PathRoots,
    13 "syntax" Syntax,
    14 "subcommand" Entry<Syntax>,
    15 "option" OptionSpec,
    16 "option name" Entry<OptionSpec>,
    17 "host" Host,
    18 "host name" Entry<Host>,
    19 "program" Program,
    20 "program name" Entry<Program>,
    21 "string" Text,
    22 "text" u8,
    23 "habit" Habits,
    24 "clause" Clauses,
    25 "source" Source,
    26 "union" Union,
    27 "shortcut" Shortcut,
}

/// How many records each table holds.
pub type Counts = [u32; TABLE_COUNT];

fn all_valid<T: Record>(table: &[u8], counts: &Counts) -> bool {
    table.chunks_exact(T::SIZE).fold(true, |valid, record| valid & T::is_valid(record, counts))
}

#[inline(always)]
fn empty_record(size: usize) -> &'static [u8] {
    std::hint::cold_path();
    &[0; 160][..size]
}

const ENCODING: bincode::config::Configuration = bincode::config::standard();

/// Where each of the first `count` tables lies in the artifact `bytes`.
fn directory(bytes: &[u8], count: usize) -> Option<[Range<usize>; TABLE_COUNT]> {
    let (mut places, mut end) = ([const { 0..0 }; TABLE_COUNT], Header::LEN);
    for place in &mut places[..count] {
        let (table, used): (&[u8], usize) =
            bincode::borrow_decode_from_slice(bytes.get(end..)?, ENCODING).ok()?;
        end += used;
        *place = end - table.len()..end;
    }
    (end == bytes.len()).then_some(places)
}

/// Equal only for tables with the same content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TablesId(u64);

impl TablesId {
    fn fresh() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// Validated tables, over the bytes of the artifact that holds them.
#[derive(Clone)]
pub struct Tables {
    /// The artifact, and then any tables that were upgraded from it.
    bytes: Cow<'static, [u8]>,
    artifact_len: usize,
    id: TablesId,
    starts: [u32; TABLE_COUNT],
    counts: Counts,
    pub root: Root,
    /// Where a lookup starts.
    pub(crate) start: Stop,
}

impl Tables {
    /// Checks every record of the payload that follows `header`.
    pub(crate) fn load(bytes: Cow<'static, [u8]>, header: &Header) -> Result<Self, LoadError> {
        let tables = Self::open(bytes, header)?;
        for ((name, size, is_valid), (start, count)) in
            LAYOUT.into_iter().zip(tables.starts.into_iter().zip(tables.counts))
        {
            if !is_valid(&tables.bytes[start as usize..][..count as usize * size], &tables.counts) {
                return Err(LoadError::Malformed(name));
            }
        }
        tables.check_automata()?;
        Ok(tables)
    }

    /// Finds the tables, at a cost that does not grow with them. Their records must have been checked before.
    pub(crate) fn open(mut bytes: Cow<'static, [u8]>, header: &Header) -> Result<Self, LoadError> {
        let (is_old, artifact_len) = (header.format == 1, bytes.len());
        let count = if is_old { upgrade::FORMAT_1_TABLES } else { TABLE_COUNT };
        let mut places = directory(&bytes, count).ok_or(LoadError::Malformed("directory"))?;
        if is_old {
            upgrade::upgrade(bytes.to_mut(), &mut places)?;
        }
        u32::try_from(bytes.len()).map_err(|_| LoadError::Malformed("directory"))?;
        let starts = places.each_ref().map(|place| place.start as u32);
        let slices = places.map(|place| &bytes[place]);
        let mut counts = [0; TABLE_COUNT];
        for ((count, table), (name, size, _)) in counts.iter_mut().zip(slices).zip(LAYOUT) {
            let starts_empty = table.get(..size).is_some_and(|first| first.iter().all(|&b| b == 0));
            *count = u32::try_from(table.len() / size)
                .ok()
                .filter(|_| starts_empty && table.len() % size == 0)
                .ok_or(LoadError::Malformed(name))?;
        }
        if counts[Root::TABLE] != 2 {
            return Err(LoadError::Malformed("root"));
        }
        let root = Root::read(&slices[Root::TABLE][Root::SIZE..]);
        let (id, start) = (TablesId::fresh(), Stop::default());
        let tables = Self { bytes, artifact_len, id, starts, counts, root, start };
        Ok(Self { start: tables.stop(root.literal), ..tables })
    }

    pub(crate) fn id(&self) -> TablesId {
        self.id
    }

    /// The whole artifact.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.artifact_len]
    }

    #[inline(always)]
    pub fn get<T: Record>(&self, id: Id<T>) -> T {
        // Choosing the bytes, not the record, lets the compiler read only the fields in use.
        T::read(self.record_bytes(id))
    }

    #[inline(always)]
    fn record_bytes<T: Record>(&self, id: Id<T>) -> &[u8] {
        let start = self.starts[T::TABLE] as usize + id.index() as usize * T::SIZE;
        self.bytes.get(start..start + T::SIZE).unwrap_or_else(|| empty_record(T::SIZE))
    }

    #[inline]
    pub fn iter<T: Record>(&self, list: List<T>) -> impl Iterator<Item = T> + Clone {
        (0..list.len).map(move |position| self.get(list.at(position)))
    }

    /// Every record of a table but the empty first one.
    pub fn all<T: Record>(&self) -> List<T> {
        List { first: Id::new(1), len: self.counts[T::TABLE] - 1 }
    }

    #[inline]
    pub fn text(&self, text: Text) -> &[u8] {
        let start = self.starts[u8::TABLE] as usize + text.first.index() as usize;
        self.bytes.get(start..start + text.len as usize).unwrap_or_default()
    }

    /// Text that the compiler took from a string.
    pub fn str(&self, text: Text) -> &str {
        std::str::from_utf8(self.text(text)).unwrap_or("\u{fffd}")
    }

    /// The literal edge from `state`, or `Id::NONE`.
    #[inline(always)]
    pub fn step(&self, state: Id<State>, key: &Key<'_>) -> Id<State> {
        self.find(self.get(state).edges, key)
    }
}

/// Tables under construction.
pub struct TableWriter {
    tables: [Vec<u8>; TABLE_COUNT],
}

impl Default for TableWriter {
    fn default() -> Self {
        Self { tables: LAYOUT.map(|(_, size, _)| vec![0; size]) }
    }
}

impl TableWriter {
    pub fn push<T: Record>(&mut self, record: T) -> Id<T> {
        let id = self.next_id();
        record.write(&mut self.tables[T::TABLE]);
        id
    }

    pub fn replace<T: Record>(&mut self, id: Id<T>, record: T) {
        let mut bytes = Vec::new();
        record.write(&mut bytes);
        self.tables[T::TABLE][id.index() as usize * T::SIZE..][..T::SIZE].copy_from_slice(&bytes);
    }

    fn next_id<T: Record>(&self) -> Id<T> {
        Id::new((self.tables[T::TABLE].len() / T::SIZE) as u32)
    }

    pub fn get<T: Record>(&self, id: Id<T>) -> T {
        T::read(&self.tables[T::TABLE][id.index() as usize * T::SIZE..])
    }

    pub fn list<T: Record>(&mut self, records: impl IntoIterator<Item = T>) -> List<T> {
        let first = self.next_id();
        let len = records.into_iter().map(|record| self.push(record)).count() as u32;
        if len == 0 { List::default() } else { List { first, len } }
    }

    pub fn text(&mut self, bytes: &[u8]) -> Text {
        let first = self.next_id();
        self.tables[u8::TABLE].extend_from_slice(bytes);
        List { first, len: bytes.len() as u32 }
    }

    pub fn text_at(&self, text: Text) -> &[u8] {
        &self.tables[u8::TABLE][text.first.index() as usize..][..text.len as usize]
    }

    /// The bytes written so far.
    pub fn size(&self) -> usize {
        self.tables.iter().map(Vec::len).sum()
    }

    /// Appends the payload to `out`.
    pub fn finish(mut self, root: Root, out: &mut Vec<u8>) {
        self.push(root);
        let slices = self.tables.each_ref().map(Vec::as_slice);
        // Encoding byte slices into memory cannot fail, and an empty payload would not load.
        out.extend(bincode::encode_to_vec(slices, ENCODING).unwrap_or_default());
    }
}
