//! The engine as a WebAssembly module, and the storage that browsers offer.

mod access;
mod config_file;
mod exports;
mod hibernation;
pub mod indexed_db;
mod instance;
mod mover;
mod parts;
mod setup;
mod tabs;

fn fill_with_entropy(bytes: &mut [u8]) -> Result<(), getrandom_02::Error> {
    getrandom::fill(bytes).map_err(|_| getrandom_02::Error::UNSUPPORTED)
}

getrandom_02::register_custom_getrandom!(fill_with_entropy);
