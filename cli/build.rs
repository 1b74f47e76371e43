//! Links the binary so that a hook, which uses little of it, starts fast.
//!
//! Starlark brings tens of thousands of relocations and hundreds of constructors. Applying and
//! paging in those cost a hook more than all of its own work.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=layout.ld");
    let variable = |name| env::var(name).unwrap_or_default();
    // Whoever chooses a linker or its options gets just those: not every linker reads such a script.
    let is_customised = !variable("RUSTC_LINKER").is_empty()
        || ["link", "relocation-model", "crt-static", "sanitizer"]
            .iter()
            .any(|word| variable("CARGO_ENCODED_RUSTFLAGS").contains(word));
    if variable("TARGET").ends_with("-linux-gnu")
        && variable("TARGET") == variable("HOST")
        && !is_customised
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        println!("cargo::rustc-link-arg-bins=-Wl,--whole-archive,-lgcc_eh,--no-whole-archive");
        println!("cargo::rustc-link-arg-bins=-T{}/layout.ld", variable("CARGO_MANIFEST_DIR"));
    }
}
