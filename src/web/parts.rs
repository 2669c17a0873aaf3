//! How the host learns which parts to fetch, and reports on them. See [`crate::parts`].

use wasm_bindgen::prelude::*;

use super::instance::{store_error, with};
use crate::builtins;
use crate::parts::{self, Parts};

// An export for each part, which registers it. All that it reaches beyond the core is that part's file.
include!(concat!(env!("OUT_DIR"), "/part_exports.rs"));

#[wasm_bindgen]
pub fn offer_parts(bits: u64) {
    Parts::from_bits_retain(bits).offer();
}

#[wasm_bindgen]
pub fn wanted_parts() -> u64 {
    parts::take_wanted().bits()
}

/// Each of the parts has arrived, or `failure` says why not.
#[wasm_bindgen]
pub fn parts_settled(bits: u64, failure: String) -> Result<(), JsValue> {
    Parts::from_bits_retain(bits).mark_failed(failure);
    with(|it| it.role.machine().parts_settled()).map_err(store_error)
}

#[wasm_bindgen]
pub fn retry_parts() {
    parts::forget_failure();
}
