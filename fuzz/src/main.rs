//! The fuzz targets, of which FUZZ_TARGET picks one. `cargo xtask fuzz` builds and runs them.

#![cfg_attr(fuzzing, no_main)]

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match std::env::var("FUZZ_TARGET").as_deref() {
        Ok("typed") => setup_cuda::fuzz::typed(bytes),
        Ok("served") => setup_cuda::fuzz::served(bytes),
        Ok("archive") => setup_cuda::fuzz::archive(bytes),
        Ok("cache-entry") => setup_cuda::fuzz::cache_entry(bytes),
        other => panic!("FUZZ_TARGET is {other:?}"),
    }
});

#[cfg(not(fuzzing))]
fn main() -> Result<(), &'static str> {
    Err("this was built without coverage: run `cargo xtask fuzz`")
}
