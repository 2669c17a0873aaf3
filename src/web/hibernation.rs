//! What a Durable Object needs of its engine: see src/server/hibernation.rs.

use js_sys::Uint8Array;
use wasm_bindgen::prelude::*;

use super::instance::{Role, with};
use crate::server::{Handle, LinkEvent, Presence};

/// Follows loading. Returns the handles of the connections.
#[wasm_bindgen]
pub fn wake(options: JsValue, connections: Vec<Uint8Array>) -> Result<Vec<u32>, JsError> {
    let options: Vec<(String, String)> = serde_wasm_bindgen::from_value(options)?;
    let connections: Vec<_> = connections.iter().map(Uint8Array::to_vec).collect();
    with(|it| {
        let server = &mut it.role.engine().server;
        server.upgrade_settings(&options);
        Ok(server.wake(&connections).iter().map(|handle| handle.0).collect())
    })
}

#[wasm_bindgen]
pub fn prepare_to_sleep() -> bool {
    with(|it| it.role.engine().server.prepare_to_sleep())
}

#[wasm_bindgen]
pub fn put_to_sleep(connection: u32) -> Option<Vec<u8>> {
    with(|it| it.role.engine().server.put_to_sleep(Handle(connection)))
}

/// See src/server/probes.rs.
#[wasm_bindgen]
pub fn require_probes(connection: u32) {
    with(|it| it.role.engine().server.clients[Handle(connection)].presence = Presence::Unknown);
}

#[wasm_bindgen]
pub fn limit_unconfirmed_output(connection: u32, sent: f64) {
    with(|it| it.role.engine().server.clients.limit_unconfirmed_output(Handle(connection), sent as i64));
}

#[wasm_bindgen]
pub fn share_memory(neighbours: f64) {
    with(|it| it.role.engine().server.share_memory(neighbours as i64));
}

#[wasm_bindgen]
pub fn has_password() -> bool {
    with(|it| !it.role.engine().server.acl.is_open())
}

/// The host keeps watch over a link that the engine has dialled, whose other end would wake at each heartbeat.
#[wasm_bindgen]
pub fn watch_link(connection: u32) {
    with(|it| match &mut it.role {
        Role::Leader(leader) => leader.on_link(Handle(connection), LinkEvent::Watched),
        role => role.engine().on_link(Handle(connection), LinkEvent::Watched),
    });
}
