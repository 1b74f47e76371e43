use std::fmt;

/// Why an artifact was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LoadError {
    /// The bytes do not start as an artifact does.
    NotAnArtifact,
    /// The artifact has a format that this release does not know.
    UnknownFormat(u16),
    /// The file's length is not the one in its header.
    WrongLength {
        /// The length in the header.
        expected: u64,
        /// The length of the file.
        actual: u64,
    },
    /// A signature was required, and there is none.
    Unsigned,
    /// The signature is by none of the trusted keys.
    UntrustedKey(super::KeyId),
    /// The signature does not fit the header.
    BadSignature,
    /// The content does not fit the digest in the header.
    Corrupt,
    /// The expiry time, in seconds since 1970, has passed.
    Expired(u64),
    /// The serial number is below the lowest acceptable one.
    OldSerial {
        /// The artifact's serial number.
        serial: u64,
        /// The lowest acceptable one.
        minimum: u64,
    },
    /// The named table is inconsistent.
    Malformed(&'static str),
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotAnArtifact => f.write_str("not an execgate artifact"),
            Self::UnknownFormat(format) => write!(
                f,
                "the artifact has format version {format}, and this release reads up to version {}",
                super::FORMAT
            ),
            Self::WrongLength { expected, actual } if actual < expected => {
                write!(f, "the artifact is truncated: it has {actual} of {expected} bytes")
            }
            Self::WrongLength { expected, actual } => {
                write!(f, "the artifact has trailing bytes: {actual} where its header says {expected}")
            }
            Self::Unsigned => f.write_str("the artifact is unsigned: it has no signature to verify"),
            Self::UntrustedKey(key) => {
                write!(f, "the artifact's signature is by key {key}, which is not trusted")
            }
            Self::BadSignature => {
                f.write_str("the signature is invalid: the artifact changed after it was signed")
            }
            Self::Corrupt => f.write_str(
                "the artifact is corrupt: its content does not fit the checksum that a signature covers",
            ),
            Self::Expired(_) => f.write_str("the artifact has expired"),
            Self::OldSerial { serial, minimum } => {
                write!(f, "the artifact's serial {serial} is older than the minimum, {minimum}")
            }
            Self::Malformed(table) => write!(f, "the artifact's {table} table is malformed"),
        }
    }
}

impl std::error::Error for LoadError {}
