//! Sets the linker options that a Node module needs.

fn main() {
    napi_build::setup();
}
