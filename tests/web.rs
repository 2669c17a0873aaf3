//! The browser's storage, against the real IndexedDB.
#![cfg(target_arch = "wasm32")]

use js_sys::{Array, JSON, Promise, Reflect, Uint8Array};
use minium::web::indexed_db::IndexedDb;
use serde::Serialize;
use wasm_bindgen::prelude::*;
use wasm_bindgen_test::{wasm_bindgen_test, wasm_bindgen_test_configure};
use web_sys::{IdbDatabase, IdbFactory, IdbRequest, IdbTransactionMode};

wasm_bindgen_test_configure!(run_in_browser);

#[derive(Serialize)]
struct Step<'a> {
    op: &'a str,
    name: &'a str,
    offset: usize,
    length: usize,
}

/// `position` is the offset of an append, or the length of a truncation.
fn step(op: &str, name: &str, position: usize, bytes: &[u8]) -> JsValue {
    let step = serde_wasm_bindgen::to_value(&Step { op, name, offset: position, length: position }).unwrap();
    Reflect::set(&step, &"bytes".into(), &Uint8Array::from(bytes)).unwrap();
    step
}

async fn open(name: &str) -> IndexedDb {
    IndexedDb::open(name.into(), true, js_sys::Function::new_no_args("")).await.unwrap().unwrap()
}

async fn write(storage: &IndexedDb, steps: &[JsValue]) -> Result<JsValue, JsValue> {
    storage.write(&steps.iter().collect())?.await
}

/// The name and the message of the error with which the write fails.
async fn refusal(storage: &IndexedDb, steps: &[JsValue]) -> (String, String) {
    let error: js_sys::Error = write(storage, steps).await.unwrap_err().unchecked_into();
    (error.name().into(), error.message().into())
}

async fn listing(storage: &IndexedDb) -> String {
    JSON::stringify(&storage.list().unwrap().await.unwrap()).unwrap().into()
}

async fn read(storage: &IndexedDb, name: &str, offset: usize) -> Vec<u8> {
    let pieces = Array::from(&storage.read(&name.into(), offset as f64).unwrap().await.unwrap());
    pieces.iter().flat_map(|piece| Uint8Array::from(piece).to_vec()).collect()
}

async fn contents(storage: &IndexedDb, name: &str) -> Vec<u8> {
    let mut contents = Vec::new();
    loop {
        match read(storage, name, contents.len()).await {
            bytes if bytes.is_empty() => return contents,
            bytes => contents.extend(bytes),
        }
    }
}

fn factory() -> IdbFactory {
    Reflect::get(&js_sys::global(), &"indexedDB".into()).unwrap().into()
}

async fn result_of(request: &IdbRequest) -> JsValue {
    Promise::new(&mut |resolve, _| request.set_onsuccess(Some(&resolve))).await.unwrap();
    request.result().unwrap()
}

#[wasm_bindgen_test]
async fn streams_match_a_model_across_reopening() {
    const NAMES: [&str; 3] = ["log-1", "log-10", "manifest"];
    let mut random = fastrand::Rng::with_seed(7);
    let mut model = std::collections::BTreeMap::<&str, Vec<u8>>::new();
    for _ in 0..40 {
        let mut steps = Vec::new();
        for _ in 0..random.usize(1..6) {
            let name = NAMES[random.usize(..NAMES.len())];
            let bytes: Vec<u8> = (0..random.usize(..20)).map(|_| random.u8(..)).collect();
            let stream = model.entry(name).or_default();
            match random.u8(..10) {
                0 => {
                    steps.push(step("remove", name, 0, &[]));
                    model.remove(name);
                }
                1 => {
                    steps.push(step("replace", name, 0, &bytes));
                    *stream = bytes;
                }
                2 | 3 => {
                    stream.truncate(random.usize(..=stream.len()));
                    steps.push(step("truncate", name, stream.len(), &[]));
                }
                _ => {
                    steps.extend([step("append", name, stream.len(), &bytes), step("flush", name, 0, &[])]);
                    stream.extend(bytes);
                }
            }
        }
        let storage = open("model").await;
        write(&storage, &steps).await.unwrap();
        storage.close();

        let storage = open("model").await;
        let lengths: Vec<_> =
            model.iter().map(|(name, bytes)| format!("[\"{name}\",{}]", bytes.len())).collect();
        assert_eq!(listing(&storage).await, format!("[{}]", lengths.join(",")));
        for name in NAMES {
            assert_eq!(contents(&storage, name).await, model.get(name).cloned().unwrap_or_default());
        }
        storage.close();
    }
}

#[wasm_bindgen_test]
async fn a_long_stream_is_read_in_parts() {
    let storage = open("long").await;
    let bytes: Vec<u8> = (0..2_500_000u32).map(|index| (index % 251) as u8).collect();
    let chunks = bytes.chunks(250_000).enumerate();
    let steps: Vec<_> =
        chunks.map(|(index, chunk)| step("append", "log-1", index * 250_000, chunk)).collect();
    write(&storage, &steps).await.unwrap();
    assert!(read(&storage, "log-1", 0).await.len() < bytes.len());
    assert!(contents(&storage, "log-1").await == bytes);
}

#[wasm_bindgen_test]
async fn a_lost_chunk_shows_as_a_short_read() {
    let storage = open("lost").await;
    let chunks = [(0, b"ab"), (2, b"cd"), (4, b"ef"), (6, b"gh")];
    write(&storage, &chunks.map(|(offset, bytes)| step("append", "log-1", offset, bytes))).await.unwrap();
    let database: IdbDatabase = result_of(&factory().open("lost").unwrap()).await.into();
    for (offset, readable) in [(6, &b"abcdef"[..]), (2, b"ab")] {
        let transaction = database.transaction_with_str_and_mode("chunks", IdbTransactionMode::Readwrite);
        let chunks = transaction.unwrap().object_store("chunks").unwrap();
        result_of(&chunks.delete(&Array::of2(&"log-1".into(), &offset.into())).unwrap()).await;
        assert_eq!(contents(&storage, "log-1").await, readable);
        assert_eq!(listing(&storage).await, r#"[["log-1",8]]"#);
    }
}

#[wasm_bindgen_test]
async fn a_failed_write_changes_nothing() {
    let storage = open("failed").await;
    let steps = [step("append", "log-1", 0, b"ab"), step("shred", "log-1", 0, &[])];
    assert_eq!(refusal(&storage, &steps).await.1, "unknown storage step");
    assert_eq!(listing(&storage).await, "[]");
}

#[wasm_bindgen_test]
async fn deleting_the_database_is_not_blocked_and_fails_later_writes() {
    let storage = open("deleted").await;
    result_of(&factory().delete_database("deleted").unwrap()).await;
    assert_eq!(refusal(&storage, &[step("append", "log-1", 0, b"ab")]).await.0, "InvalidStateError");
}

#[wasm_bindgen_test]
async fn a_claim_or_a_guard_on_a_stream_that_exists_stops_the_whole_write() {
    let storage = open("fenced").await;
    let guarded = |op| [step(op, "epoch-2", 0, &[]), step("append", "log-1", 0, op.as_bytes())];
    write(&storage, &guarded("guard")).await.unwrap();
    assert_eq!(listing(&storage).await, r#"[["log-1",5]]"#);
    write(&storage, &guarded("claim")).await.unwrap();
    for op in ["guard", "claim"] {
        let steps = [&guarded(op)[..], &[step("remove", "log-1", 0, &[])]].concat();
        assert_eq!(refusal(&storage, &steps).await.0, "ConstraintError");
    }
    assert_eq!(listing(&storage).await, r#"[["epoch-2",0],["log-1",5]]"#);
    assert_eq!(contents(&storage, "log-1").await, b"claim");
}

#[wasm_bindgen_test]
async fn a_claim_keeps_its_bytes_until_it_is_cleared() {
    let storage = open("tail").await;
    for name in ["tail-1-0", "tail-1-1", "tail-10-0"] {
        write(&storage, &[step("claim", name, 0, &[7]), step("flush", "log-1", 0, &[])]).await.unwrap();
    }
    assert_eq!(refusal(&storage, &[step("claim", "tail-10-0", 0, &[8])]).await.0, "ConstraintError");
    let sealing = [step("clear", "tail-1-", 0, &[]), step("claim", "tail-1-2", 0, &[])];
    assert!(write(&storage, &sealing).await.unwrap().is_undefined());
    assert_eq!(listing(&storage).await, r#"[["tail-1-2",0],["tail-10-0",{"0":7}]]"#);
}

#[wasm_bindgen_test]
async fn a_write_that_only_removes_is_guarded_too() {
    let storage = open("removal").await;
    let removal = |name| [step("guard", "epoch-2", 0, &[]), step("remove", name, 0, &[])];
    write(&storage, &["log-1", "log-2"].map(|name| step("append", name, 0, b"ab"))).await.unwrap();
    write(&storage, &removal("log-1")).await.unwrap();
    write(&storage, &[step("claim", "epoch-2", 0, &[])]).await.unwrap();
    assert_eq!(refusal(&storage, &removal("log-2")).await.1, "another tab leads the store");
    assert_eq!(listing(&storage).await, r#"[["epoch-2",0],["log-2",2]]"#);
}
