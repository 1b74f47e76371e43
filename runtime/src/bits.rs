//! Sets of named bits.

/// Defines a set with `bitflags`, from each bit's position, and with the three operations that
/// matching is written in.
macro_rules! bits {
    ($(#[$doc:meta])* $name:ident { $($(#[$($bit_doc:tt)*])* $bit:ident = $shift:literal,)+ }) => {
        bitflags::bitflags! {
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct $name: u32 {
                $($(#[$($bit_doc)*])* const $bit = 1 << $shift;)+
            }
        }

        #[allow(dead_code, reason = "not every set needs every method")]
        impl $name {
            pub const NONE: Self = Self::empty();

            /// Whether any bit of `other` is set.
            #[inline]
            pub fn has(self, other: Self) -> bool {
                self.intersects(other)
            }

            #[inline]
            pub fn without(self, other: Self) -> Self {
                self.difference(other)
            }

            #[inline]
            pub fn when(self, condition: bool) -> Self {
                if condition { self } else { Self::NONE }
            }
        }
    };
}
pub(crate) use bits;
