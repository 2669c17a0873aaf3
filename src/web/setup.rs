//! Starting an instance in one of its roles.

use js_sys::{Array, Function};
use wasm_bindgen::prelude::*;

use super::config_file;
use super::instance::{self, Role, named_values};
use crate::engine::Engine;
use crate::keyspace::Clock;
use crate::persist::StorageMode;
use crate::server::config::Config;
use crate::server::{Host, Server};
use crate::tabs::{Leader, Member, TabId, message};
use crate::types::hashing;

#[wasm_bindgen]
extern "C" {
    /// `InitOptions`. Reading it through serde would add 18 KB to the core, most of it to word errors.
    pub type Options;
    #[wasm_bindgen(method, getter)]
    fn config(this: &Options) -> Array;
    #[wasm_bindgen(method, getter)]
    fn keeping(this: &Options) -> String;
    #[wasm_bindgen(method, getter)]
    fn tab(this: &Options) -> Option<Tab>;
    #[wasm_bindgen(method, getter)]
    fn runtime(this: &Options) -> String;
    #[wasm_bindgen(method, getter)]
    fn port(this: &Options) -> u16;
    #[wasm_bindgen(method, getter)]
    fn dir(this: &Options) -> Option<String>;
    #[wasm_bindgen(method, getter)]
    fn pid(this: &Options) -> u32;
    #[wasm_bindgen(method, getter)]
    fn hibernates(this: &Options) -> bool;
    #[wasm_bindgen(method, getter)]
    fn version(this: &Options) -> Option<u32>;

    /// `TabRole`.
    type Tab;
    #[wasm_bindgen(method, getter)]
    fn id(this: &Tab) -> f64;
    #[wasm_bindgen(method, getter, js_name = keepsCopy)]
    fn keeps_copy(this: &Tab) -> bool;
    /// Given to a leader only.
    #[wasm_bindgen(method, getter)]
    fn succession(this: &Tab) -> Option<Vec<u8>>;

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

fn settings_in(config: &Array) -> Vec<(String, String)> {
    named_values(config, |value| value.as_string().unwrap_or_default())
}

/// The bits of the parts that [`init`] needs in order to read the option `config`.
#[wasm_bindgen]
pub fn parts_for_config(config: &Array) -> u64 {
    Config::parts_for(&settings_in(config)).bits()
}

#[wasm_bindgen]
pub fn init(options: &Options, now: Now, cpu_time: Option<CpuTime>) -> Result<(), JsError> {
    console_error_panic_hook::set_once();
    let (runtime, tab) = (options.runtime(), options.tab());
    let mode = match &*options.keeping() {
        "stored" => StorageMode::Stored,
        "salvaged" => StorageMode::Salvaged,
        _ => StorageMode::Memory,
    };
    let settings = settings_in(&options.config());
    let from_options = || Config::with(&runtime, mode == StorageMode::Stored, &settings);
    let mut config =
        config_file::take().map_or_else(from_options, Ok).map_err(|message| JsError::new(&message))?;
    config.port = options.port().into();
    config.dir = options.dir().unwrap_or_default().into();
    let entropy = || getrandom::u64().map_err(|_| JsError::new("crypto.getRandomValues is not available"));
    if tab.is_none() {
        hashing::seed(entropy()?);
    }
    let host = Host {
        runtime,
        process_id: options.pid(),
        hibernates: options.hibernates(),
        version: options.version(),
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
    instance::start(match tab.map(|tab| (tab.id() as TabId, tab.succession(), tab.keeps_copy())) {
        None => Role::Engine(Engine::new(server, mode)),
        Some((id, Some(succession), _)) => {
            let succession = message::take(&mut &succession[..]).expect("take_lead wrote it");
            Role::Leader(Leader::new(server, id, succession).into())
        }
        Some((id, None, keeps_copy)) => Role::Member(Member::new(server, id, keeps_copy).into()),
    });
    Ok(())
}
