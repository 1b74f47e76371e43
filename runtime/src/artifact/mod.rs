//! The artifact's envelope. `docs/artifacts.md` gives the layout.

mod error;
mod trust;

use sha2::{Digest, Sha256};

pub use error::LoadError;
pub use trust::{KeyError, KeyId, PublicKey, Trust};

const MAGIC: &[u8; 8] = b"\x89EGP\r\n\x1a\n";

/// The artifact format that this release writes. It reads every earlier one too.
pub const FORMAT: u16 = 2;

const NEVER: u64 = u64::MAX;

/// What an artifact says about itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    /// The artifact's format.
    pub format: u16,
    /// Counts up with each release of a policy.
    pub serial: u64,
    /// When the artifact stops loading, in seconds since 1970.
    pub expires: Option<u64>,
    /// The signer and the Ed25519 signature over [`Header::signed_bytes`].
    pub signature: Option<(KeyId, [u8; 64])>,
    payload_len: u64,
    digest: [u8; 32],
}

/// The digest also covers serial and expiry, so that damage to them shows without a signature.
fn digest(serial: u64, expires: Option<u64>, payload: &[u8]) -> [u8; 32] {
    let fields = [serial, expires.unwrap_or(NEVER)].map(u64::to_le_bytes);
    Sha256::new().chain_update(fields.as_flattened()).chain_update(payload).finalize().into()
}

impl Header {
    /// The size of an encoded header.
    pub const LEN: usize = 138;

    /// An unsigned header for `payload`.
    pub fn new(payload: &[u8], serial: u64, expires: Option<u64>) -> Self {
        let digest = digest(serial, expires, payload);
        let payload_len = payload.len() as u64;
        Self { format: FORMAT, serial, expires, signature: None, payload_len, digest }
    }

    /// Reads the header at the start of `bytes`, without verifying anything.
    pub fn parse(bytes: &[u8]) -> Result<Self, LoadError> {
        fn take<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
            let (chunk, tail) = rest.split_first_chunk()?;
            *rest = tail;
            Some(*chunk)
        }
        let mut rest = bytes.strip_prefix(MAGIC).ok_or(LoadError::NotAnArtifact)?;
        let cut = LoadError::WrongLength { expected: Self::LEN as u64, actual: bytes.len() as u64 };
        let format = u16::from_le_bytes(take(&mut rest).ok_or(cut.clone())?);
        if !(1..=FORMAT).contains(&format) {
            return Err(LoadError::UnknownFormat(format));
        }
        let mut fields = || {
            let mut number = || take(&mut rest).map(u64::from_le_bytes);
            let (serial, expires, payload_len) = (number()?, number()?, number()?);
            let (digest, key, signature) = (take(&mut rest)?, take(&mut rest)?, take(&mut rest)?);
            Some(Self {
                format,
                serial,
                expires: (expires != NEVER).then_some(expires),
                signature: (key != [0; 8] || signature != [0; 64])
                    .then_some((KeyId(key), signature)),
                payload_len,
                digest,
            })
        };
        fields().ok_or(cut)
    }

    /// The length of the whole artifact.
    pub fn artifact_len(&self) -> u64 {
        self.payload_len.saturating_add(Self::LEN as u64)
    }

    /// The SHA-256 digest of serial, expiry and payload.
    pub fn digest(&self) -> [u8; 32] {
        self.digest
    }

    /// What `signer` signs: every byte of the header before the signature.
    pub fn signed_bytes(&self, signer: KeyId) -> Vec<u8> {
        let numbers = [self.serial, self.expires.unwrap_or(NEVER), self.payload_len];
        let numbers = numbers.map(u64::to_le_bytes);
        [MAGIC, &self.format.to_le_bytes()[..], numbers.as_flattened(), &self.digest, &signer.0]
            .concat()
    }

    /// The encoded header.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (signer, signature) = self.signature.unwrap_or((KeyId::default(), [0; 64]));
        [&self.signed_bytes(signer)[..], &signature].concat()
    }

    pub(crate) fn check_length(&self, artifact: &[u8]) -> Result<(), LoadError> {
        let (expected, actual) = (self.artifact_len(), artifact.len() as u64);
        if expected == actual { Ok(()) } else { Err(LoadError::WrongLength { expected, actual }) }
    }

    pub(crate) fn check_digest(&self, artifact: &[u8]) -> Result<(), LoadError> {
        let payload = artifact.get(Self::LEN..).unwrap_or_default();
        let fits = digest(self.serial, self.expires, payload) == self.digest;
        if fits { Ok(()) } else { Err(LoadError::Corrupt) }
    }
}
