//! Signed policies, and the highest serial seen of each.

use std::{fs, path::Path};

use anyhow::Context;
use execgate_runtime::{
    Policy,
    files::{Readers, lock_beside, write_atomically},
};

use super::{
    places::{if_present, make_private_folder},
    settings::Signed,
};
use crate::{digest, policy};

/// Loads the artifact unless one with a higher serial has been at its path.
pub fn load(signed: &Signed, state: &Path) -> anyhow::Result<Policy> {
    let folder = state.join("serials");
    let record = folder.join(digest::hex(signed.policy.as_os_str().as_encoded_bytes()));
    let highest = || {
        let text = if_present(fs::read_to_string(&record))?;
        anyhow::Ok(text.map(|text| text.trim().parse::<u64>()).transpose()?.unwrap_or(0))
    };
    let about = || format!("cannot keep the policy's serial in {}", record.display());
    let seen = highest().with_context(about)?;
    let trust = policy::trust(&signed.keys)?.min_serial(seen.max(signed.min_serial));
    let policy = policy::artifact(&signed.policy, |bytes| Policy::load(bytes, &trust))?;
    let serial = policy.header().serial;
    let raise = || {
        make_private_folder(&folder)?;
        let _lock = lock_beside(&record)?;
        let text = format!("{}\n", highest()?.max(serial));
        anyhow::Ok(write_atomically(&record, text.as_bytes(), Readers::Owner)?)
    };
    if serial > seen {
        raise().with_context(about)?;
    }
    Ok(policy)
}
