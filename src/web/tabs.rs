//! The functions that only the members and leaders of a shared store have, and the channels between them.

use js_sys::{Function, Uint8Array};
use wasm_bindgen::prelude::*;
use web_sys::BroadcastChannel;

use super::instance::{Role, show_output, store_error, with};
use crate::server::{Handle, STORAGE_FULL};
use crate::tabs::message::{self, Fault};
use crate::tabs::{Address, TabId};

#[wasm_bindgen]
pub fn open_channel(name: &str, listener: &Function) -> Result<BroadcastChannel, JsValue> {
    BroadcastChannel::new(name).inspect(|channel| channel.set_onmessage(Some(listener)))
}

/// Makes the next message the output, and returns whose line it is for: 0 for all tabs, -1 if there is none.
#[wasm_bindgen]
pub fn next_post() -> f64 {
    with(|it| {
        let post = match &mut it.role {
            Role::Leader(leader) => leader.next_post(),
            role => role.member().next_post(),
        };
        let address = post.as_ref().map_or(-1.0, |post| match post.to {
            Address::All => 0.0,
            Address::Tab(tab) => tab as f64,
        });
        it.post = post.map(|post| post.bytes).unwrap_or_default();
        show_output(&it.post);
        address
    })
}

/// Sends the message that [`next_post`] gave.
#[wasm_bindgen]
pub fn send_post(channel: &BroadcastChannel) -> Result<(), JsValue> {
    channel.post_message(&with(|it| Uint8Array::from(&it.post[..])))
}

/// The request holds a message.
#[wasm_bindgen]
pub fn receive_post(len: usize) -> Result<(), JsValue> {
    with(|it| {
        match &mut it.role {
            Role::Leader(leader) => leader.receive(&it.request[..len]),
            role => role.member().receive(&it.request[..len]).map_err(store_error)?,
        }
        it.end_request();
        Ok(())
    })
}

#[wasm_bindgen]
pub fn finish(connection: u32) {
    with(|it| it.role.member().finish(Handle(connection)));
}

#[wasm_bindgen]
pub fn come_back() {
    with(|it| it.role.member().come_back());
}

#[wasm_bindgen]
pub fn wants_lock() -> bool {
    with(|it| it.role.member().wants_lock())
}

#[wasm_bindgen]
pub fn wants_upgrade() -> bool {
    with(|it| it.role.member().wants_upgrade())
}

#[wasm_bindgen]
pub fn is_upgrading() -> bool {
    with(|it| it.role.member().is_upgrading())
}

#[wasm_bindgen]
pub fn knows_store() -> bool {
    with(|it| it.role.member().knows_store())
}

#[wasm_bindgen]
pub fn take_lead() -> Vec<u8> {
    message::encode(&with(|it| it.role.member().take_lead()))
}

/// `cause` is given if a fault ended the leader.
#[wasm_bindgen]
pub fn lose_lead(leader: f64, cause: Option<String>, has_trapped: bool) {
    let fault = cause.map(|cause| match has_trapped {
        true => Fault::Trap(cause),
        false if cause == STORAGE_FULL => Fault::Full,
        false => Fault::Storage(cause),
    });
    with(|it| it.role.member().lose_lead(leader as TabId, fault));
}

#[wasm_bindgen]
pub fn leader_id() -> f64 {
    with(|it| it.role.leader().id() as f64)
}

#[wasm_bindgen]
pub fn tab_gone(tab: f64) {
    with(|it| it.role.leader().tab_gone(tab as TabId));
}
