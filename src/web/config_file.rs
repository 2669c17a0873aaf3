//! The configuration of `minium serve`, which the host needs before it can start the engine.

use std::cell::RefCell;

use wasm_bindgen::prelude::*;

use crate::server::config::Config;
use crate::server::config::file::{self, Files};

thread_local! {
    static READ: RefCell<Option<Config>> = const { RefCell::new(None) };
}

#[wasm_bindgen]
extern "C" {
    pub type HostFiles;

    #[wasm_bindgen(method, catch, js_name = read)]
    fn read_file(this: &HostFiles, dir: &str, path: &str) -> Result<Vec<u8>, js_sys::Error>;

    #[wasm_bindgen(method, catch, js_name = list)]
    fn list_names(this: &HostFiles, dir: &str, path: &str) -> Result<JsValue, js_sys::Error>;
}

impl Files for HostFiles {
    fn read(&self, dir: &str, path: &str) -> Result<Vec<u8>, String> {
        self.read_file(dir, path).map_err(|error| error.message().into())
    }

    fn list(&self, dir: &str, path: &str) -> Result<Vec<String>, String> {
        let names = self.list_names(dir, path).map_err(|error| String::from(error.message()))?;
        serde_wasm_bindgen::from_value(names).map_err(|error| error.to_string())
    }
}

/// Returns a [`file::Plan`], and keeps the configuration for `init`.
#[wasm_bindgen]
pub fn read_config(
    files: &HostFiles,
    path: Option<String>,
    flags: JsValue,
    persistent: bool,
    is_sentinel: bool,
) -> Result<JsValue, JsError> {
    let flags = serde_wasm_bindgen::from_value(flags)?;
    let (config, plan) = file::read(files, path.as_deref(), flags, persistent, is_sentinel)
        .map_err(|cause| JsError::new(&cause))?;
    READ.set(Some(config));
    Ok(serde_wasm_bindgen::to_value(&plan)?)
}

pub(super) fn take() -> Option<Config> {
    READ.take()
}
