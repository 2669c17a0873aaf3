//! The engine's functions for JavaScript. They mirror [`Engine`], and each instance has one engine.
//!
//! Commands and replies cross through two reused buffers, whose places JavaScript reads from a mailbox.
//! Options and storage requests, which are rare, cross through serde.

use std::cell::{Cell, RefCell};

use js_sys::{Function, Uint8Array};
use serde::Deserialize;
use wasm_bindgen::prelude::*;

use super::config_file;
use crate::commands::{self, COMMANDS};
use crate::engine::{Called, Engine};
use crate::keyspace::Clock;
use crate::persist::{FORMAT_VERSION, Response, StoreError};
use crate::resp::Words;
use crate::server::config::Config;
use crate::server::{Handle, Host, Origin, Server};
use crate::types::hashing;

/// The output holds the reply.
const REPLIED: u32 = 1;
/// The host should come and ask for work.
const WAKE: u32 = 2;
/// The output holds the reply among messages and earlier replies.
const SEVERAL: u32 = 4;
/// The reply comes on a new connection, whose handle is in the bits above this one.
const DETACHED: u32 = 8;

const REQUEST_BUFFER: usize = 64 * 1024;
/// A request buffer that grew past this gives its memory back.
const MAX_IDLE_REQUEST_BUFFER: usize = 4 << 20;

struct Instance {
    engine: Engine,
    request: Vec<u8>,
}

thread_local! {
    static INSTANCE: RefCell<Option<Instance>> = const { RefCell::new(None) };
    /// The address and length of the request buffer, and then of the output.
    static MAILBOX: [Cell<usize>; 4] = const { [const { Cell::new(0) }; 4] };
}

fn post(slot: usize, address: *const u8, len: usize) {
    MAILBOX.with(|mailbox| {
        mailbox[slot].set(address.expose_provenance());
        mailbox[slot + 1].set(len);
    });
}

#[inline]
fn with<R>(action: impl FnOnce(&mut Instance) -> R) -> R {
    INSTANCE.with_borrow_mut(|instance| action(instance.as_mut().expect("init comes first")))
}

impl Instance {
    fn resize_request(&mut self, len: usize) -> bool {
        let fits = self.request.try_reserve_exact(len.saturating_sub(self.request.len())).is_ok();
        if fits {
            self.request.resize(len, 0);
            self.request.shrink_to_fit();
            post(0, self.request.as_mut_ptr(), len);
        }
        fits
    }

    #[inline]
    fn post_output(&self) {
        post(2, self.engine.output().as_ptr(), self.engine.output().len());
    }

    #[inline]
    fn status(&mut self, called: Called) -> u32 {
        if self.request.len() > MAX_IDLE_REQUEST_BUFFER {
            self.resize_request(REQUEST_BUFFER);
        }
        self.post_output();
        let reply = match called {
            Called::Replied => REPLIED,
            Called::Several => SEVERAL,
            Called::Queued => 0,
            Called::Detached(handle) => DETACHED + handle.0 * 2 * DETACHED,
        };
        reply + u32::from(self.engine.needs_host()) * WAKE
    }
}

#[derive(Deserialize)]
struct Options {
    config: Vec<(String, String)>,
    persistent: bool,
    runtime: String,
    port: Option<u16>,
    dir: Option<String>,
    pid: Option<u32>,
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
    let from_options = || Config::with(&options.runtime, options.persistent, &options.config);
    let mut config =
        config_file::take().map_or_else(from_options, Ok).map_err(|message| JsError::new(&message))?;
    (config.port, config.dir) = (options.port.unwrap_or(0).into(), options.dir.unwrap_or_default().into());
    let entropy = || getrandom::u64().map_err(|_| JsError::new("crypto.getRandomValues is not available"));
    hashing::seed(entropy()?);
    let host = Host {
        runtime: options.runtime,
        process_id: options.pid.unwrap_or(0),
        entropy: Some(|buffer| getrandom::fill(buffer).is_ok()),
        cpu_time: cpu_time.map(|source| {
            Box::new(move || {
                source.read().first_chunk().map_or([0; 2], |times| times.map(|time| time as i64))
            }) as _
        }),
    };
    let clock = Clock::new(move || now.read() as i64, || (stopwatch_milliseconds() * 1000.0) as u64);
    let server = Server::new(config, host, clock, entropy()?);
    let mut instance = Instance { engine: Engine::new(server, options.persistent), request: Vec::new() };
    instance.resize_request(REQUEST_BUFFER);
    INSTANCE.set(Some(instance));
    Ok(())
}

#[wasm_bindgen]
pub fn mailbox() -> usize {
    MAILBOX.with(|mailbox| mailbox.as_ptr().expose_provenance())
}

/// Grows the request buffer, keeping its contents.
#[wasm_bindgen]
pub fn reserve(capacity: usize) -> bool {
    with(|it| capacity <= it.request.len() || it.resize_request(capacity))
}

#[wasm_bindgen]
pub fn connect_local() -> u32 {
    with(|it| it.engine.server.connect(Origin::Local).0)
}

#[wasm_bindgen]
pub fn connect_remote(peer: String, local: String) -> u32 {
    with(|it| it.engine.server.connect(Origin::Remote { peer, local }).0)
}

#[wasm_bindgen]
pub fn duplicate(connection: u32) -> u32 {
    with(|it| it.engine.server.duplicate(Handle(connection)).0)
}

#[wasm_bindgen]
pub fn disconnect(connection: u32) {
    with(|it| it.engine.server.disconnect(Handle(connection)));
}

/// The request holds each argument as a 32-bit length and its bytes. `command` is an index in the table,
/// or -1 if the first argument is the name.
#[wasm_bindgen]
pub fn call(connection: u32, command: i32, len: usize, at_once: bool) -> u32 {
    with(|it| {
        let numbered = COMMANDS.get(command as usize);
        let mut words = Words::new();
        if let Some(command) = numbered {
            words.push(command.name.as_bytes());
        }
        let mut rest = &it.request[..len];
        while let Some((len, after)) = rest.split_first_chunk() {
            let word;
            (word, rest) = after.split_at(u32::from_le_bytes(*len) as usize);
            words.push(word);
        }
        let called = it.engine.call(
            Handle(connection),
            numbered.or_else(|| commands::find(words[0])),
            &words,
            at_once,
        );
        drop(words);
        it.status(called)
    })
}

#[wasm_bindgen]
pub fn feed(connection: u32, len: usize) -> u32 {
    with(|it| {
        let replied = it.engine.feed(Handle(connection), &it.request[..len]);
        it.status(if replied { Called::Replied } else { Called::Queued })
    })
}

#[wasm_bindgen]
pub fn set_writable(connection: u32, writable: bool) {
    with(|it| it.engine.set_writable(Handle(connection), writable));
}

/// -1 for none.
#[wasm_bindgen]
pub fn next_output() -> i32 {
    with(|it| {
        let handle = it.engine.next_output();
        it.post_output();
        handle.map_or(-1, |handle| handle.0 as i32)
    })
}

#[wasm_bindgen]
pub fn next_storage() -> Result<JsValue, JsError> {
    Ok(serde_wasm_bindgen::to_value(&with(|it| it.engine.next_storage()))?)
}

fn open_error(error: StoreError) -> JsValue {
    let (name, message) = match error {
        StoreError::Corrupt(cause) => {
            ("StoreCorruptError", format!("the stored data cannot be read: {cause}"))
        }
        StoreError::NewerFormat(version) => (
            "StoreVersionError",
            format!(
                "the store has format {version}, and this Minium reads up to {FORMAT_VERSION}: upgrade it"
            ),
        ),
    };
    let error = js_sys::Error::new(&message);
    error.set_name(name);
    error.into()
}

#[wasm_bindgen]
pub fn storage_done(result: JsValue) -> Result<(), JsValue> {
    let response = if result.is_undefined() {
        Response::Written
    } else if js_sys::Array::is_array(&result) {
        Response::Listing(serde_wasm_bindgen::from_value(result)?)
    } else {
        Response::Bytes(result.unchecked_into::<Uint8Array>().to_vec())
    };
    with(|it| it.engine.storage_done(response)).map_err(open_error)
}

#[wasm_bindgen]
pub fn tick() {
    with(|it| it.engine.tick());
}

/// -1 for none.
#[wasm_bindgen]
pub fn next_delay() -> i32 {
    with(|it| it.engine.next_delay().map_or(-1, |delay| delay as i32))
}

#[wasm_bindgen]
pub fn keeps_alive() -> bool {
    with(|it| it.engine.keeps_alive())
}

#[wasm_bindgen]
pub fn phase() -> u32 {
    with(|it| it.engine.phase() as u32)
}

#[wasm_bindgen]
pub fn shutdown() {
    with(|it| it.engine.shut_down());
}
