//! The host's hooks `authenticate` and `validate`: see src/access.

use wasm_bindgen::prelude::*;

use super::instance::with;
use crate::access::{Access, Options};
use crate::server::{Handle, Server};

fn with_access<R>(action: impl FnOnce(&Access, &mut Server) -> R) -> Option<R> {
    with(|it| {
        let server = &mut it.role.engine().server;
        Access::of(server).map(|access| action(&access, server))
    })
}

#[wasm_bindgen]
pub fn take_tokens(validates: bool, recheck_ms: f64, resend_ms: f64) {
    let options = Options { validates, recheck_ms: recheck_ms as i64, resend_ms: resend_ms as i64 };
    with(|it| Access::install(&mut it.role.engine().server, options));
}

#[wasm_bindgen]
pub fn next_question() -> Result<JsValue, JsError> {
    Ok(serde_wasm_bindgen::to_value(&with_access(Access::next_question).flatten())?)
}

#[wasm_bindgen]
pub fn answer_question(connection: u32, id: u32, answer: JsValue) -> Result<(), JsError> {
    let answer = serde_wasm_bindgen::from_value(answer)?;
    with_access(|access, s| access.answer(s, Handle(connection), id, answer));
    Ok(())
}

#[wasm_bindgen]
pub fn reauthenticate(user: Option<String>) {
    with_access(|access, s| access.reauthenticate(s, user.as_ref().map(String::as_bytes)));
}
