//! `execgate keygen`

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
    process::ExitCode,
};

use anyhow::Context;
use execgate_compiler::{SecretKey, printable};

use crate::args::Keygen;

pub fn run(args: &Keygen) -> anyhow::Result<ExitCode> {
    let [secret, public] =
        ["key", "pub"].map(|extension| args.output.with_added_extension(extension));
    let key = SecretKey::generate()?;
    let public_pem = key.public_pem()?;
    create(&secret, &key.to_pem()?, 0o600)?;
    // Half a pair would only be in the way of the next try.
    create(&public, &public_pem, 0o644).inspect_err(|_| _ = fs::remove_file(&secret))?;
    let message = format!(
        "wrote {} (keep it secret) and {}: key {}",
        secret.display(),
        public.display(),
        key.public_key().id()
    );
    writeln!(io::stderr(), "{}", printable(&message))?;
    Ok(ExitCode::SUCCESS)
}

fn create(
    path: &Path,
    text: &str,
    #[cfg_attr(not(unix), expect(unused_variables))] mode: u32,
) -> anyhow::Result<()> {
    let mut options = File::options();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    let write = |mut file: File| {
        file.write_all(text.as_bytes())
            .and_then(|()| file.sync_all())
            .inspect_err(|_| _ = fs::remove_file(path))
    };
    options.open(path).and_then(write).with_context(|| format!("cannot create {}", path.display()))
}
