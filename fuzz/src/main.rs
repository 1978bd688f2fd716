//! The program that `cargo xtask fuzz` builds and runs. The targets are in src/fuzz.rs, where
//! `cargo test` checks them.

#![cfg_attr(fuzzing, no_main)]

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| setup_cuda::fuzz::run(bytes));

#[cfg(not(fuzzing))]
fn main() -> Result<(), &'static str> {
    Err("this was built without coverage: run `cargo xtask fuzz`")
}
