//! The functions through which JavaScript drives an instance. They mirror [`crate::engine::Engine`].
//!
//! Commands and replies cross through the mailbox. Storage requests, which are rare, cross through serde.

use js_sys::Uint8Array;
use wasm_bindgen::prelude::*;

use super::instance::{Role, named_values, show_output, store_error, with};
use crate::engine::Called;
use crate::persist::{Census, Response};
use crate::resp::Words;
use crate::server::{Handle, LinkEvent, Origin};
use crate::table::{self, COMMANDS};

/// The output holds the reply.
const REPLIED: u32 = 1;
/// The host should come and ask for work.
const WAKE: u32 = 2;
/// The output holds the reply among messages and earlier replies.
const SEVERAL: u32 = 4;
/// The reply comes on a new connection, whose handle is in the bits from [`HANDLE_SHIFT`] on.
const DETACHED: u32 = 8;
/// The command has not started yet. [`poll_call`] tells when it has.
const POSTPONED: u32 = 16;
const HANDLE_SHIFT: u32 = 5;

fn detached(handle: Handle) -> u32 {
    DETACHED + (handle.0 << HANDLE_SHIFT)
}

#[inline]
fn status(called: Called, needs_host: bool, output: &[u8]) -> u32 {
    show_output(output);
    let reply = match called {
        Called::Replied => REPLIED,
        Called::Several => SEVERAL,
        Called::Queued => 0,
        Called::Detached(handle) => detached(handle),
    };
    reply + u32::from(needs_host) * WAKE
}

#[wasm_bindgen]
pub fn connect_local() -> u32 {
    with(|it| match &mut it.role {
        Role::Member(member) => member.connect(None).0,
        role => role.engine().server.connect(Origin::Local).0,
    })
}

#[wasm_bindgen]
pub fn connect_remote(peer: String, local: String) -> u32 {
    with(|it| match &mut it.role {
        Role::Member(member) => member.connect_remote(&peer, &local).0,
        role => role.engine().server.connect(Origin::Remote { peer, local }).0,
    })
}

#[wasm_bindgen]
pub fn duplicate(connection: u32) -> u32 {
    with(|it| match &mut it.role {
        Role::Member(member) => member.connect(Some(Handle(connection))).0,
        role => role.engine().server.duplicate(Handle(connection)).0,
    })
}

#[wasm_bindgen]
pub fn disconnect(connection: u32) {
    with(|it| match &mut it.role {
        Role::Member(member) => member.disconnect(Handle(connection)),
        Role::Leader(leader) => leader.disconnect(Handle(connection)),
        role => role.engine().server.disconnect(Handle(connection)),
    });
}

/// The request holds each argument as a 32-bit length and its bytes. For many short arguments it may hold minus their
/// number, a byte for each length, and then all their bytes. `command` is an index in the table, or
/// -1 if the first argument is the name.
#[wasm_bindgen]
pub fn call(connection: u32, command: i32, len: usize, at_once: bool) -> u32 {
    with(|it| {
        let numbered = COMMANDS.get(command as usize);
        let mut words = Words::new();
        if let Some(command) = numbered {
            words.push(command.name.as_bytes());
        }
        let mut rest = &it.request[..len];
        if let Some((count, after)) = rest.split_first_chunk()
            && let count @ ..0 = i32::from_le_bytes(*count)
        {
            let lengths;
            (lengths, rest) = after.split_at(count.unsigned_abs() as usize);
            words.reserve(lengths.len());
            for len in lengths {
                let word;
                (word, rest) = rest.split_at(usize::from(*len));
                words.push(word);
            }
        }
        while let Some((len, after)) = rest.split_first_chunk() {
            let word;
            (word, rest) = after.split_at(u32::from_le_bytes(*len) as usize);
            words.push(word);
        }
        let (handle, command) = (Handle(connection), numbered.or_else(|| table::find(words[0])));
        let status = match &mut it.role {
            Role::Engine(engine) => {
                let called = engine.call(handle, command, &words, at_once);
                let is_postponed = called == Called::Queued && engine.is_postponed(handle);
                status(called, engine.needs_host(), engine.output()) + u32::from(is_postponed) * POSTPONED
            }
            role => {
                let member = role.member();
                let called = member.call(handle, command, &words, at_once);
                status(called, member.needs_host(), member.output())
            }
        };
        drop(words);
        it.end_request();
        status
    })
}

/// The status of a connection's last call, which was postponed: that again, detached, or 0 if it has simply run.
#[wasm_bindgen]
pub fn poll_call(connection: u32) -> u32 {
    with(|it| {
        let (engine, handle) = (it.role.engine(), Handle(connection));
        if engine.is_postponed(handle) {
            POSTPONED
        } else {
            engine.detach_if_blocked(handle).map_or(0, detached)
        }
    })
}

/// Lets a postponed call start, if what it waits for can be finished at once.
#[wasm_bindgen]
pub fn hurry_call(connection: u32) {
    with(|it| it.role.engine().catch_up(Handle(connection)));
}

/// The client has the same number if it gives the commands the same indexes.
#[wasm_bindgen]
pub fn table_id() -> u32 {
    table::TABLE_ID
}

#[wasm_bindgen]
pub fn feed(connection: u32, len: usize) -> u32 {
    with(|it| {
        let (handle, bytes) = (Handle(connection), &it.request[..len]);
        let status = match &mut it.role {
            Role::Engine(engine) => {
                let called = if engine.feed(handle, bytes) { Called::Replied } else { Called::Queued };
                status(called, engine.needs_host(), engine.output())
            }
            Role::Leader(leader) => {
                leader.feed(handle, bytes);
                WAKE
            }
            role => {
                role.member().feed(handle, bytes);
                status(Called::Queued, role.member().needs_host(), &[])
            }
        };
        it.end_request();
        status
    })
}

#[wasm_bindgen]
pub fn set_writable(connection: u32, writable: bool) {
    with(|it| match &mut it.role {
        Role::Member(member) => member.set_writable(Handle(connection), writable),
        Role::Leader(leader) => leader.set_writable(Handle(connection), writable),
        role => role.engine().set_writable(Handle(connection), writable),
    });
}

/// A remote client has no more to send. Returns whether the connection will end by itself after its replies,
/// as it must where the host cannot tell when those have come.
#[wasm_bindgen]
pub fn end_input(connection: u32) -> bool {
    with(|it| {
        let Role::Member(member) = &mut it.role else { return false };
        member.end_input(Handle(connection));
        true
    })
}

/// A connection to open, whose URL is the output; -1 for none.
#[wasm_bindgen]
pub fn next_dial() -> i32 {
    with(|it| {
        let dial = match &mut it.role {
            Role::Engine(engine) => engine.server.next_dial(),
            Role::Leader(leader) => leader.next_dial(),
            Role::Member(_) => None,
        };
        dial.inspect(|(_, url)| show_output(url.as_bytes())).map_or(-1, |(handle, _)| handle.0 as i32)
    })
}

#[wasm_bindgen]
pub fn link_opened(connection: u32, local: String) {
    with(|it| {
        if let Role::Engine(engine) = &mut it.role {
            engine.server.link_opened(Handle(connection), local);
        }
    });
}

/// A sentinel's next event.
#[wasm_bindgen]
pub fn next_notice() -> Result<JsValue, JsError> {
    Ok(serde_wasm_bindgen::to_value(&with(|it| it.role.engine().next_notice()))?)
}

#[wasm_bindgen]
pub fn link_failed(connection: u32, cause: &str) {
    with(|it| match &mut it.role {
        Role::Leader(leader) => leader.on_link(Handle(connection), LinkEvent::Failed(cause)),
        role => role.engine().on_link(Handle(connection), LinkEvent::Failed(cause)),
    });
}

/// -1 for none.
#[wasm_bindgen]
pub fn next_output() -> i32 {
    with(|it| {
        let (handle, output) = match &mut it.role {
            Role::Engine(engine) => (engine.next_output(), engine.output()),
            Role::Member(member) => (member.next_output(), member.output()),
            Role::Leader(leader) => {
                let handle;
                (handle, it.post) =
                    leader.next_link_output().map(|(link, bytes)| (Some(link), bytes)).unwrap_or_default();
                (handle, &it.post[..])
            }
        };
        show_output(output);
        handle.map_or(-1, |handle| handle.0 as i32)
    })
}

#[wasm_bindgen]
pub fn next_storage() -> Result<JsValue, JsError> {
    Ok(serde_wasm_bindgen::to_value(&with(|it| it.role.machine().next_storage()))?)
}

#[wasm_bindgen]
extern "C" {
    type HostCensus;
    #[wasm_bindgen(method, getter)]
    fn tabs(this: &HostCensus) -> Vec<f64>;
    #[wasm_bindgen(method, getter)]
    fn alone(this: &HostCensus) -> bool;
}

#[wasm_bindgen]
pub fn storage_done(result: JsValue) -> Result<(), JsValue> {
    let response = if result.is_undefined() {
        Response::Written
    } else if let Some(is_partial) = result.as_bool() {
        Response::Full { is_partial }
    } else if js_sys::Array::is_array(&result) {
        Response::Listing(named_values(result.unchecked_ref(), |len| len.as_f64().unwrap_or(0.0) as u64))
    } else if js_sys::ArrayBuffer::is_view(&result) {
        Response::Bytes(result.unchecked_into::<Uint8Array>().to_vec())
    } else {
        let census: &HostCensus = result.unchecked_ref();
        let tabs = census.tabs().into_iter().map(|tab| tab as u64).collect();
        Response::Census(Census { tabs, alone: census.alone() })
    };
    with(|it| it.role.machine().storage_done(response)).map_err(store_error)
}

/// What stopped a salvage from reading all the data.
#[wasm_bindgen]
pub fn damage() -> Option<String> {
    with(|it| it.role.engine().server.saving.damage.clone())
}

#[wasm_bindgen]
pub fn tick() {
    with(|it| it.role.machine().tick());
}

/// -1 for none.
#[wasm_bindgen]
pub fn next_delay() -> i32 {
    with(|it| it.role.machine().next_delay().map_or(-1, |delay| delay as i32))
}

#[wasm_bindgen]
pub fn keeps_alive() -> bool {
    with(|it| it.role.machine().keeps_alive())
}

#[wasm_bindgen]
pub fn phase() -> u32 {
    with(|it| it.role.machine().phase() as u32)
}

#[wasm_bindgen]
pub fn shutdown() {
    with(|it| it.role.machine().shut_down());
}
