//! The browser's WebSocket. It needs no machine, so any instance can lend it.

use js_sys::{Array, Function, Uint8Array};
use wasm_bindgen::prelude::*;
use web_sys::{BinaryType, WebSocket};

const NORMAL_CLOSURE: u16 = 1000;

/// The listener gets the events `open`, `message` and `close`.
#[wasm_bindgen]
pub fn open_socket(url: &str, protocols: &Array, listener: &Function) -> Result<WebSocket, JsValue> {
    let socket = WebSocket::new_with_str_sequence(url, protocols)?;
    socket.set_binary_type(BinaryType::Arraybuffer);
    socket.set_onopen(Some(listener));
    socket.set_onmessage(Some(listener));
    socket.set_onclose(Some(listener));
    Ok(socket)
}

#[wasm_bindgen]
pub fn socket_protocol(socket: &WebSocket) -> String {
    socket.protocol()
}

#[wasm_bindgen]
pub fn send_bytes(socket: &WebSocket, bytes: &Uint8Array) -> Result<(), JsValue> {
    socket.send_with_array_buffer_view(bytes)
}

#[wasm_bindgen]
pub fn send_text(socket: &WebSocket, text: &str) -> Result<(), JsValue> {
    socket.send_with_str(text)
}

#[wasm_bindgen]
pub fn close_socket(socket: &WebSocket) -> Result<(), JsValue> {
    socket.close_with_code(NORMAL_CLOSURE)
}
