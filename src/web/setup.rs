//! Starting an instance in one of its roles.

use js_sys::Function;
use serde::Deserialize;
use wasm_bindgen::prelude::*;

use super::config_file;
use super::instance::{self, Role};
use crate::engine::Engine;
use crate::keyspace::Clock;
use crate::persist::StorageMode;
use crate::server::config::Config;
use crate::server::{Host, Server};
use crate::tabs::{Leader, Member, Succession, TabId};
use crate::types::hashing;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Tab {
    id: TabId,
    keeps_copy: bool,
    /// Given to a leader only.
    succession: Option<Succession>,
}

#[derive(Deserialize)]
struct Options {
    config: Vec<(String, String)>,
    keeping: StorageMode,
    tab: Option<Tab>,
    runtime: String,
    port: Option<u16>,
    dir: Option<String>,
    pid: Option<u32>,
    hibernates: Option<bool>,
}

#[wasm_bindgen]
extern "C" {
    /// A function that returns Unix milliseconds.
    #[wasm_bindgen(extends = Function, typescript_type = "() => number")]
    pub type Now;

    #[wasm_bindgen(method, js_name = call)]
    fn read(this: &Now) -> f64;

    /// A function that returns the process's user and system time, in microseconds.
    #[wasm_bindgen(extends = Function, typescript_type = "() => number[]")]
    pub type CpuTime;

    #[wasm_bindgen(method, js_name = call)]
    fn read(this: &CpuTime) -> Vec<f64>;

    #[wasm_bindgen(js_namespace = performance, js_name = now)]
    fn stopwatch_milliseconds() -> f64;
}

#[wasm_bindgen]
pub fn init(options: JsValue, now: Now, cpu_time: Option<CpuTime>) -> Result<(), JsError> {
    console_error_panic_hook::set_once();
    let options: Options = serde_wasm_bindgen::from_value(options)?;
    let from_options =
        || Config::with(&options.runtime, options.keeping == StorageMode::Stored, &options.config);
    let mut config =
        config_file::take().map_or_else(from_options, Ok).map_err(|message| JsError::new(&message))?;
    (config.port, config.dir) = (options.port.unwrap_or(0).into(), options.dir.unwrap_or_default().into());
    let entropy = || getrandom::u64().map_err(|_| JsError::new("crypto.getRandomValues is not available"));
    if options.tab.is_none() {
        hashing::seed(entropy()?);
    }
    let host = Host {
        runtime: options.runtime,
        process_id: options.pid.unwrap_or(0),
        hibernates: options.hibernates == Some(true),
        entropy: Some(|buffer| getrandom::fill(buffer).is_ok()),
        cpu_time: cpu_time.map(|source| {
            Box::new(move || {
                source.read().first_chunk().map_or([0; 2], |times| times.map(|time| time as i64))
            }) as _
        }),
    };
    let clock = Clock::new(move || now.read() as i64, || (stopwatch_milliseconds() * 1000.0) as u64);
    crate::builtins::CORE.register();
    let server = Server::new(config, host, clock, entropy()?);
    let needed = server.parts_to_start();
    if !needed.exist() {
        return Err(JsError::new(&format!("this build has no {}", needed.name())));
    }
    instance::start(match options.tab {
        None => Role::Engine(Engine::new(server, options.keeping)),
        Some(Tab { id, succession: Some(succession), .. }) => {
            Role::Leader(Leader::new(server, id, succession).into())
        }
        Some(Tab { id, keeps_copy, .. }) => Role::Member(Member::new(server, id, keeps_copy).into()),
    });
    Ok(())
}
