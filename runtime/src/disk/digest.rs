//! Digests of requests and of files.

use std::{
    io::{self, Read},
    path::Path,
};

#[cfg(feature = "session")]
use base64ct::{Base64, Encoding};
#[cfg(feature = "session")]
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use sha2::{Digest as _, Sha256};

use super::{Disk, FileKind};

/// A larger file is known by its start, its length and its time of change.
const MAX_HASHED_BYTES: u64 = 64 << 20;

/// A SHA-256.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Digest([u8; 32]);

struct Hasher(Sha256);

impl io::Write for Hasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Digest {
    #[cfg(feature = "session")]
    pub(crate) fn of_bytes(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// For values made of strings, numbers and lists, which always have a JSON form.
    #[cfg(feature = "session")]
    pub(crate) fn of(value: &impl Serialize) -> Self {
        Self::of_bytes(&serde_json::to_vec(value).unwrap_or_default())
    }

    /// `None` unless there is a regular file: opening anything else could block.
    pub(crate) fn of_file(disk: &dyn Disk, path: &Path) -> Option<Self> {
        let metadata = disk.metadata(path).ok().filter(|it| it.kind == FileKind::File)?;
        let mut hasher = Hasher(Sha256::new());
        let copied = disk
            .open(path)
            .and_then(|file| io::copy(&mut file.take(MAX_HASHED_BYTES), &mut hasher));
        if copied.ok() != Some(metadata.len) {
            hasher.0.update(format!("{} {:?}", metadata.len, metadata.modified));
        }
        Some(Self(hasher.0.finalize().into()))
    }
}

#[cfg(feature = "session")]
impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(Base64::encode(&self.0, &mut [0; 44]).unwrap_or_default())
    }
}

#[cfg(feature = "session")]
impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let mut bytes = [0; 32];
        match Base64::decode(String::deserialize(input)?, &mut bytes).map(<[u8]>::len) {
            Ok(32) => Ok(Self(bytes)),
            _ => Err(D::Error::custom("a digest is damaged")),
        }
    }
}
