//! The Web Lock that gives a named store one owner at a time.

use js_sys::{Function, Object, Promise, Reflect};
use wasm_bindgen::prelude::*;
use web_sys::{AbortSignal, DomException};

// web-sys has Web Locks only behind its unstable flag, and only for a known kind of global object.
#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = ["navigator", "locks"])]
    fn request(name: &str, options: &Object, on_granted: &JsValue) -> Result<Promise, JsValue>;
}

/// Takes the lock called `name`. Gives the function that frees it, or nothing if another owner still has it
/// after `wait_ms`. That function does not enter the wasm, so it works after a trap.
#[wasm_bindgen]
pub async fn acquire_lock(name: String, wait_ms: u32) -> Result<Option<Function>, JsValue> {
    let options = Object::new();
    Reflect::set(&options, &"signal".into(), &AbortSignal::timeout_with_u32(wait_ms))?;

    // The lock is held until the promise that its callback returns is resolved.
    let (held, release) = pending_promise();
    let (granted, grant) = pending_promise();
    let on_granted = Closure::once_into_js(move || grant.call0(&JsValue::UNDEFINED).map(|_| held));
    let finished = request(&name, &options, &on_granted)?;

    match Promise::race(&js_sys::Array::of2(&granted, &finished)).await {
        Ok(_) => Ok(Some(release)),
        Err(error) if error.dyn_ref().is_some_and(|error: &DomException| error.name() == "TimeoutError") => {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

/// A promise, and the function that resolves it.
fn pending_promise() -> (Promise, Function) {
    let mut resolver = JsValue::UNDEFINED;
    let promise = Promise::new(&mut |resolve, _| resolver = resolve.into());
    (promise, resolver.unchecked_into())
}
