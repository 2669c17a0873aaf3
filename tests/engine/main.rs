//! The engine under a simulated clock and disk.
#![cfg(not(target_arch = "wasm32"))]

mod access;
mod blocking;
mod connections;
mod damage;
mod disk;
mod durability;
mod fetching;
mod full_storage;
mod host;
mod imports;
mod json;
mod large_values;
mod limits;
mod mirror;
mod observers;
mod parts;
mod protocols;
mod scripts;
mod search;
mod settings;
mod still_clock;
mod values;
