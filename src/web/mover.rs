//! The exports that run a [`Mover`], in an instance that does nothing else. See pkg/src/shard/mover.ts.

use std::cell::RefCell;

use js_sys::{Array, Uint8Array};
use wasm_bindgen::prelude::*;

use crate::shard::mover::{Call, Failure, Fault, Mover, Request, Step, Value, Word};

thread_local! {
    static MOVER: RefCell<Option<Mover<JsValue>>> = const { RefCell::new(None) };
}

/// The strings of a reply are bytes. `instanceof` would miss those of another realm.
fn as_string(value: &JsValue) -> Option<&Uint8Array> {
    (value.is_object() && !Array::is_array(value)).then(|| value.unchecked_ref())
}

impl Value for JsValue {
    fn into_items(self) -> Option<Vec<Self>> {
        Array::is_array(&self).then(|| self.unchecked_into::<Array>().to_vec())
    }

    fn bytes(&self) -> Option<Vec<u8>> {
        as_string(self).map(Uint8Array::to_vec)
    }

    fn integer(&self) -> Option<i64> {
        self.as_f64().map(|number| number as i64)
    }

    fn is_empty_string(&self) -> bool {
        as_string(self).is_some_and(|bytes| bytes.length() == 0)
    }
}

fn array(items: impl IntoIterator<Item = JsValue>) -> JsValue {
    items.into_iter().collect::<Array>().into()
}

fn call_to_js(Call { shard, words }: Call<JsValue>) -> JsValue {
    let words = words.into_iter().map(|word| match word {
        Word::Bytes(bytes) => Uint8Array::from(&bytes[..]).into(),
        Word::Relayed(value) => value,
    });
    array([shard.into(), array(words)])
}

fn step_to_js(step: Step<JsValue>) -> JsValue {
    let (kind, detail) = match step {
        Step::Request(Request::Send(calls)) => ("send", array(calls.into_iter().map(call_to_js))),
        Step::Request(Request::Adopt(map)) => ("adopt", serde_json::to_string(&map).ok().into()),
        Step::Request(Request::UseNewStore) => ("useNewStore", JsValue::UNDEFINED),
        Step::Request(Request::Sleep(milliseconds)) => ("sleep", milliseconds.into()),
        Step::Done(Ok(())) => ("done", JsValue::UNDEFINED),
        Step::Done(Err(Fault::Request(failure))) => ("failed", failure.error),
        Step::Done(Err(Fault::Mismatch(message))) => ("mismatch", message.into()),
        Step::Done(Err(Fault::Unsupported(message))) => ("unsupported", message.into()),
    };
    array([kind.into(), detail])
}

/// Takes the job as JSON, and gives the first step.
#[wasm_bindgen]
pub fn start_mover(job: &str, now: f64) -> JsValue {
    let Ok(job) = serde_json::from_slice(job.as_bytes()) else {
        let message = "The names, ranges and prefixes of shards must be well-formed Unicode";
        return step_to_js(Step::Done(Err(Fault::Unsupported(message.into()))));
    };
    let (mover, step) = Mover::start(job, now as i64);
    MOVER.set(Some(mover));
    step_to_js(step)
}

/// Takes the result of the last step, which is an error if it `has_failed`, and gives the next.
#[wasm_bindgen]
pub fn resume_mover(result: JsValue, has_failed: bool, refusal: Option<String>, now: f64) -> JsValue {
    let result = if has_failed { Err(Failure { error: result, refusal }) } else { Ok(result) };
    MOVER.with_borrow_mut(|mover| {
        step_to_js(mover.as_mut().expect("it has started").resume(result, now as i64))
    })
}
