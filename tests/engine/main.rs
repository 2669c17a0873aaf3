//! The engine under a simulated clock and disk.
#![cfg(not(target_arch = "wasm32"))]

mod blocking;
mod connections;
mod damage;
mod disk;
mod durability;
mod full_storage;
mod host;
mod imports;
mod large_values;
mod limits;
mod mirror;
mod observers;
#[cfg(feature = "lua")]
mod scripts;
mod settings;
#[cfg(feature = "lua")]
mod still_clock;
