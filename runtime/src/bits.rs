//! Sets of named bits.

/// Defines a set of named bits.
macro_rules! bits {
    ($(#[$doc:meta])* $name:ident { $($(#[$bit_doc:meta])* $bit:ident = $shift:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub u32);

        #[allow(dead_code, reason = "not every set needs every method")]
        impl $name {
            pub const NONE: Self = Self(0);
            pub const EVERY: Self = Self(0 $(| 1 << $shift)+);
            $($(#[$bit_doc])* pub const $bit: Self = Self(1 << $shift);)+

            /// Whether any bit of `other` is set.
            #[inline]
            pub fn has(self, other: Self) -> bool {
                self.0 & other.0 != 0
            }

            #[inline]
            pub fn without(self, other: Self) -> Self {
                Self(self.0 & !other.0)
            }

            #[inline]
            pub fn when(self, condition: bool) -> Self {
                if condition { self } else { Self::NONE }
            }
        }

        impl std::ops::BitOr for $name {
            type Output = Self;

            #[inline]
            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl std::ops::BitOrAssign for $name {
            #[inline]
            fn bitor_assign(&mut self, other: Self) {
                self.0 |= other.0;
            }
        }
    };
}
pub(crate) use bits;
