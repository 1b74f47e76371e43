//! Fixed-width little-endian records, read in place.

use std::{fmt, hash::Hash, marker::PhantomData};

use super::Counts;

/// A value with a fixed-width encoding.
pub trait Wire: Copy + Default {
    const SIZE: usize;
    /// Decodes the first `SIZE` bytes.
    fn read(bytes: &[u8]) -> Self;
    fn write(&self, out: &mut Vec<u8>);
    /// Whether every tag is known and every reference lies inside its table.
    fn is_valid(bytes: &[u8], counts: &Counts) -> bool;
}

/// A value that has a table of its own.
pub trait Record: Wire {
    const TABLE: usize;
}

macro_rules! integers {
    ($($int:ty),+) => {$(
        impl Wire for $int {
            const SIZE: usize = size_of::<$int>();

            #[inline]
            fn read(bytes: &[u8]) -> Self {
                bytes.first_chunk().map_or(0, |chunk| Self::from_le_bytes(*chunk))
            }

            fn write(&self, out: &mut Vec<u8>) {
                out.extend(self.to_le_bytes());
            }

            #[inline]
            fn is_valid(_: &[u8], _: &Counts) -> bool {
                true
            }
        }
    )+};
}
integers!(u8, u32, u64);

impl Wire for bool {
    const SIZE: usize = 1;

    #[inline]
    fn read(bytes: &[u8]) -> Self {
        u8::read(bytes) != 0
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.push(u8::from(*self));
    }

    #[inline]
    fn is_valid(bytes: &[u8], _: &Counts) -> bool {
        u8::read(bytes) <= 1
    }
}

/// The position of a `T` in its table. Position 0 holds an empty record.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Id<T>(u32, PhantomData<T>);

impl<T> Id<T> {
    pub const NONE: Self = Self::new(0);

    pub const fn new(index: u32) -> Self {
        Self(index, PhantomData)
    }

    pub fn index(self) -> u32 {
        self.0
    }

    pub fn is_none(self) -> bool {
        self.0 == 0
    }

    pub fn is_some(self) -> bool {
        self.0 != 0
    }
}

impl<T> fmt::Debug for Id<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

impl<T: Record> Wire for Id<T> {
    const SIZE: usize = 4;

    #[inline]
    fn read(bytes: &[u8]) -> Self {
        Self::new(u32::read(bytes))
    }

    fn write(&self, out: &mut Vec<u8>) {
        self.0.write(out);
    }

    #[inline]
    fn is_valid(bytes: &[u8], counts: &Counts) -> bool {
        u32::read(bytes) < counts[T::TABLE]
    }
}

/// Consecutive records of one table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct List<T> {
    pub first: Id<T>,
    pub len: u32,
}

/// Bytes in the text table.
pub type Text = List<u8>;

impl<T: Copy> List<T> {
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn at(self, position: u32) -> Id<T> {
        Id::new(self.first.0.wrapping_add(position))
    }

    pub fn slice(self, from: u32, to: u32) -> Self {
        Self { first: self.at(from), len: to.saturating_sub(from) }
    }
}

impl<T: Record> Wire for List<T> {
    const SIZE: usize = 8;

    #[inline]
    fn read(bytes: &[u8]) -> Self {
        Self { first: Id::read(bytes), len: u32::read(&bytes[4..]) }
    }

    fn write(&self, out: &mut Vec<u8>) {
        self.first.write(out);
        self.len.write(out);
    }

    #[inline]
    fn is_valid(bytes: &[u8], counts: &Counts) -> bool {
        Self::read(bytes).is_within(counts)
    }
}

impl<T: Record> List<T> {
    #[inline]
    pub(super) fn is_within(self, counts: &Counts) -> bool {
        u64::from(self.first.0) + u64::from(self.len) <= u64::from(counts[T::TABLE])
    }

    /// How many leading records of a sorted list are `before` some point.
    #[inline]
    pub fn partition_point(self, before: impl Fn(Id<T>) -> bool) -> u32 {
        let (mut low, mut high) = (0, self.len);
        while low < high {
            let middle = low + (high - low) / 2;
            if before(self.at(middle)) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        low
    }
}

/// Defines a struct whose encoding is that of its fields, in order.
macro_rules! record {
    (
        $(#[$doc:meta])* $name:ident $(<$param:ident>)?
        { $($(#[$field_doc:meta])* $field:ident: $type:ty,)+ }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name $(<$param>)? { $($(#[$field_doc])* pub $field: $type,)+ }

        impl $(<$param>)? Wire for $name $(<$param>)? where $($type: Wire,)+ $($param: Copy + Default)? {
            const SIZE: usize = 0 $(+ <$type>::SIZE)+;

            #[inline(always)]
            fn read(bytes: &[u8]) -> Self {
                let mut at = 0;
                let mut next = |size: usize| { at += size; &bytes[at - size..at] };
                Self { $($field: <$type>::read(next(<$type>::SIZE)),)+ }
            }

            fn write(&self, out: &mut Vec<u8>) {
                $(self.$field.write(out);)+
            }

            #[inline(always)]
            fn is_valid(bytes: &[u8], counts: &Counts) -> bool {
                let mut at = 0;
                let mut next = |size: usize| { at += size; &bytes[at - size..at] };
                true $(& <$type>::is_valid(next(<$type>::SIZE), counts))+
            }
        }
    };
}
pub(super) use record;

/// Stores enums that `named!` defined, in one byte each.
macro_rules! stored_tags {
    ($($name:ty),+) => {$(
        impl $crate::tables::Wire for $name {
            const SIZE: usize = 1;

            #[inline]
            fn read(bytes: &[u8]) -> Self {
                Self::from_tag(u8::read(bytes))
            }

            fn write(&self, out: &mut Vec<u8>) {
                out.push(*self as u8);
            }

            #[inline]
            fn is_valid(bytes: &[u8], _: &$crate::tables::Counts) -> bool {
                usize::from(u8::read(bytes)) < Self::ALL.len()
            }
        }
    )+};
}
pub(super) use stored_tags;

/// Stores sets that `bits!` defined, in four bytes each.
macro_rules! stored_bits {
    ($($name:ty),+) => {$(
        impl $crate::tables::Wire for $name {
            const SIZE: usize = 4;

            #[inline]
            fn read(bytes: &[u8]) -> Self {
                Self::from_bits_retain(u32::read(bytes))
            }

            fn write(&self, out: &mut Vec<u8>) {
                self.bits().write(out);
            }

            #[inline]
            fn is_valid(bytes: &[u8], _: &$crate::tables::Counts) -> bool {
                Self::from_bits(u32::read(bytes)).is_some()
            }
        }
    )+};
}
pub(super) use stored_bits;
