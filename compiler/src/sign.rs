//! Keys, and turning a policy into a file.

use std::fmt;

use ed25519_dalek::{
    Signer, SigningKey,
    pkcs8::{
        DecodePrivateKey, EncodePrivateKey, EncodePublicKey, KeypairBytes,
        spki::der::pem::LineEnding,
    },
};
use execgate_runtime::{Header, Policy, PublicKey};

/// An Ed25519 secret key. It is wiped from memory when dropped.
pub struct SecretKey(SigningKey);

/// Why a secret key could not be made, read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SecretKeyError {
    /// The system gave no random bytes.
    #[error("the system's random number generator failed")]
    NoRandomness,
    /// A public key was given.
    #[error("this is a public key, where the secret key is needed")]
    Public,
    /// The key has a passphrase.
    #[error("the key is encrypted; decrypt it with `openssl pkey`")]
    Encrypted,
    /// Anything else.
    #[error(
        "expected an Ed25519 key in a PEM block that starts with `-----BEGIN PRIVATE KEY-----`"
    )]
    Malformed,
}

impl SecretKey {
    /// Makes a new key.
    pub fn generate() -> Result<Self, SecretKeyError> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(|_| SecretKeyError::NoRandomness)?;
        Ok(Self(SigningKey::from_bytes(&seed)))
    }

    /// Reads the PKCS#8 PEM text that `execgate keygen` and `openssl genpkey -algorithm ed25519` write.
    pub fn from_pem(pem: &str) -> Result<Self, SecretKeyError> {
        // CI systems and editors indent lines and change their endings.
        let lines: Vec<&str> = pem.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        SigningKey::from_pkcs8_pem(&lines.join("\n")).map(Self).map_err(|_| match pem {
            _ if pem.contains("ENCRYPTED") => SecretKeyError::Encrypted,
            _ if pem.contains("PUBLIC KEY") => SecretKeyError::Public,
            _ => SecretKeyError::Malformed,
        })
    }

    /// The key as PEM text.
    pub fn to_pem(&self) -> Result<impl std::ops::Deref<Target = String>, SecretKeyError> {
        // Older OpenSSL reads only the form without the public half.
        let bytes = KeypairBytes { secret_key: self.0.to_bytes(), public_key: None };
        bytes.to_pkcs8_pem(LineEnding::LF).map_err(|_| SecretKeyError::Malformed)
    }

    /// The public half as PEM text.
    pub fn public_pem(&self) -> Result<String, SecretKeyError> {
        self.0
            .verifying_key()
            .to_public_key_pem(LineEnding::LF)
            .map_err(|_| SecretKeyError::Malformed)
    }

    /// The public half.
    pub fn public_key(&self) -> PublicKey {
        self.0.verifying_key().into()
    }
}

impl fmt::Debug for SecretKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SecretKey({})", self.public_key().id())
    }
}

/// What an artifact carries besides its rules.
#[derive(Clone, Copy, Debug, Default)]
pub struct Release<'a> {
    /// Counts up with each release, so that an older one can be refused.
    pub serial: u64,
    /// When it stops loading, in seconds since 1970.
    pub expires: Option<u64>,
    /// The key that signs it.
    pub key: Option<&'a SecretKey>,
}

/// The bytes of an artifact. The same policy and release always give the same bytes.
pub fn seal(policy: &Policy, release: Release<'_>) -> Vec<u8> {
    seal_payload(policy.tables().bytes().get(Header::LEN..).unwrap_or_default(), release)
}

pub(crate) fn seal_payload(payload: &[u8], release: Release<'_>) -> Vec<u8> {
    let mut header = Header::new(payload, release.serial, release.expires);
    if let Some(key) = release.key {
        let id = key.public_key().id();
        header.signature = Some((id, key.0.sign(&header.signed_bytes(id)).to_bytes()));
    }
    [&header.to_bytes(), payload].concat()
}
