//! Named byte streams in IndexedDB: the browser's side of `Storage` in `pkg/src/engine/storage.ts`.
//!
//! Each append is one record, keyed by `[name, offset]`. A stream's length is recorded in the same
//! transaction, so that a missing last chunk shows as a short read and not as a shorter stream. The bytes
//! stay JavaScript arrays throughout and never pass through the wasm's memory.
//!
//! A claimed stream never grows, so it is a single record: its bytes, in the place of its length.
//!
//! Every transaction is committed by hand. Chrome drops one that is left to commit by itself while its page
//! closes, and in a frozen page it would hold up all other tabs. But once `commit()` has been called, Firefox
//! ignores the failure of any request but the last. There a write of several requests waits for their results first.

use std::cell::Cell;
use std::rc::Rc;

use js_sys::{Array, Function, JsString, Object, Promise, Reflect, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;
use web_sys::{
    IdbCursorDirection, IdbCursorWithValue, IdbDatabase, IdbFactory, IdbKeyRange, IdbObjectStore, IdbRequest,
    IdbTransaction,
};

type Result<T> = std::result::Result<T, JsValue>;

/// The second has the stores of the first. It keeps out the versions that know nothing of a log's tail.
const SCHEMA_VERSION: u32 = 2;
const CHUNKS: &str = "chunks";
const LENGTHS: &str = "lengths";
const FLUSH_MARK: &str = "flushed";
const PROBE: &str = "probe";

/// A read gives the chunks that start within this many bytes.
const READ_SPAN: f64 = 2.0 * 1024.0 * 1024.0;
/// Chunks shorter than this cost less to join than to hand to the engine one by one.
const SHORT_CHUNK: u32 = 16 * 1024;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(thread_local_v2, js_name = indexedDB)]
    static FACTORY: IdbFactory;

    /// A `WriteStep`. Which fields it has depends on `op`.
    type Step;
    #[wasm_bindgen(method, getter)]
    fn op(this: &Step) -> Op;
    #[wasm_bindgen(method, getter)]
    fn name(this: &Step) -> JsValue;
    #[wasm_bindgen(method, getter)]
    fn offset(this: &Step) -> f64;
    #[wasm_bindgen(method, getter)]
    fn length(this: &Step) -> f64;
    #[wasm_bindgen(method, getter)]
    fn end(this: &Step) -> f64;
    #[wasm_bindgen(method, getter)]
    fn bytes(this: &Step) -> Uint8Array;

    /// A promise whose handler may throw.
    type Completion;
    #[wasm_bindgen(method)]
    fn catch(this: &Completion, handler: &JsValue) -> Promise;

    // web-sys has durability only behind its unstable flag, and wrongly marks `commit` as deprecated.
    #[wasm_bindgen(extends = IdbDatabase)]
    type Database;
    #[wasm_bindgen(catch, method)]
    fn transaction(
        this: &Database,
        stores: &JsValue,
        mode: &JsValue,
        options: &Object,
    ) -> Result<Transaction>;

    #[wasm_bindgen(extends = IdbTransaction)]
    type Transaction;
    #[wasm_bindgen(catch, method)]
    fn commit(this: &Transaction) -> Result<()>;
    #[wasm_bindgen(catch, method, js_name = objectStore)]
    fn store(this: &Transaction, name: &JsValue) -> Result<IdbObjectStore>;
}

#[wasm_bindgen]
#[derive(Clone, Copy)]
enum Op {
    Append = "append",
    Flush = "flush",
    Replace = "replace",
    Truncate = "truncate",
    Remove = "remove",
    Discard = "discard",
    Claim = "claim",
    Clear = "clear",
    Guard = "guard",
}

impl Step {
    /// What a claim stores.
    fn record(&self) -> JsValue {
        Some(self.bytes()).filter(|bytes| bytes.length() > 0).map_or(0.into(), JsValue::from)
    }
}

thread_local! {
    /// The store, the mode, and the relaxed and strict options of a transaction that only claims.
    static CLAIMING: (JsValue, JsValue, [Object; 2]) =
        (LENGTHS.into(), "readwrite".into(), [options(false), options(true)]);
    static THROW_CAUSE: Closure<dyn FnMut(JsValue) -> Result<()>> = Closure::new(|abort: JsValue| {
        let transaction: IdbTransaction = Reflect::get(&abort, &"target".into())?.unchecked_into();
        Err(transaction.error().map_or_else(|| JsError::new("the write was aborted").into(), JsValue::from))
    });
}

#[wasm_bindgen]
pub struct IndexedDb {
    database: Database,
    /// Whether a failed request aborts a transaction after `commit()` too, once that is known.
    aborts_after_commit: Rc<Cell<Option<bool>>>,
}

#[wasm_bindgen]
impl IndexedDb {
    /// Opens the database called `name`. If there is none, it is created or, without `create`, the result is
    /// nothing. `on_lost` is called when the browser ends the connection, or another wants to delete the database.
    pub async fn open(name: String, create: bool, on_lost: Function) -> Result<Option<IndexedDb>> {
        let request = FACTORY.with(|factory| factory.open_with_u32(&name, SCHEMA_VERSION))?;
        let (upgrading, is_absent) = (request.clone(), Rc::new(Cell::new(false)));
        let found_absent = is_absent.clone();
        let create_stores = Closure::once_into_js(move || -> Result<()> {
            let database: IdbDatabase = upgrading.result()?.unchecked_into();
            if Array::from(&Reflect::get(&database, &"objectStoreNames".into())?).length() > 0 {
                return Ok(());
            }
            found_absent.set(!create);
            if let Some(transaction) = upgrading.transaction().filter(|_| !create) {
                return transaction.abort();
            }
            database.create_object_store(CHUNKS)?;
            database.create_object_store(LENGTHS).map(drop)
        });
        request.set_onupgradeneeded(Some(create_stores.unchecked_ref()));
        let database: Database = match outcome(&request).await {
            Err(_) if is_absent.get() => return Ok(None),
            outcome => outcome?,
        };

        // An open connection would block whoever deletes or upgrades the database.
        let close: Function = Reflect::get(&database, &"close".into())?.unchecked_into();
        database.set_onversionchange(Some(&close));
        for event in ["versionchange", "close"] {
            database.add_event_listener_with_callback(event, &on_lost)?;
        }
        Ok(Some(IndexedDb { database, aborts_after_commit: Rc::default() }))
    }

    /// Resolves to `[name, length]` for each stream, or `[name, bytes]` for one that was claimed with some.
    pub fn list(&self) -> Result<Promise> {
        let Streams { transaction, lengths, .. } = begin(&self.database, "readonly", false)?;
        let (names, lengths) = (lengths.get_all_keys()?, lengths.get_all()?);
        transaction.commit()?;
        Ok(future_to_promise(async move {
            let (names, lengths) = both(&names, &lengths).await?;
            let streams = names.iter().zip(lengths.iter()).map(|(name, length)| Array::of2(&name, &length));
            Ok(streams.collect::<Array>().into())
        }))
    }

    /// Resolves to the bytes from `offset`, where a chunk must start, up to the first gap at most, in pieces.
    pub fn read(&self, name: &JsValue, offset: f64) -> Result<Promise> {
        let Streams { transaction, chunks, .. } = begin(&self.database, "readonly", false)?;
        let span = chunks_between(name, offset, offset + READ_SPAN)?;
        let (keys, chunks) = (chunks.get_all_keys_with_key(&span)?, chunks.get_all_with_key(&span)?);
        transaction.commit()?;
        Ok(future_to_promise(async move {
            let (keys, chunks) = both(&keys, &chunks).await?;
            let chunks = adjacent(offset, &keys, &chunks);
            let runs = chunks.chunk_by(|first, second| first.length().max(second.length()) < SHORT_CHUNK);
            Ok(runs.map(join).collect::<Array>().into())
        }))
    }

    /// Looks for a chunk at each `[name, offset]`, and for a stream of a name like it. See `pkg/src/tabs/quota.ts`.
    pub fn look_up(&self, places: &Array) -> Result<Promise> {
        let Streams { transaction, chunks, lengths } = begin(&self.database, "readonly", false)?;
        for place in places.iter() {
            chunks.get(&place)?;
            lengths.get(&place.unchecked_into::<Array>().join("-"))?;
        }
        transaction.commit()?;
        Ok(end_of(&transaction))
    }

    /// Applies all the steps or none, and resolves once they are committed.
    pub fn write(&self, steps: &Array) -> Result<Promise> {
        let steps: Vec<Step> = steps.iter().map(JsCast::unchecked_into).collect();
        let ops: Vec<_> = steps.iter().map(Step::op).collect();
        let durable = ops.iter().any(|op| matches!(op, Op::Flush | Op::Replace | Op::Truncate));
        if let [Op::Claim] | [Op::Claim, Op::Flush] = ops[..] {
            return self.claim_alone(&steps[0], durable);
        }
        let only_deletes = ops.iter().all(|op| matches!(op, Op::Remove | Op::Clear | Op::Guard));
        let (database, known) = (self.database.clone().unchecked_into(), self.aborts_after_commit.clone());
        let begun = known.get().map(|_| begin(&database, "readwrite", durable)).transpose()?;
        Ok(future_to_promise(async move {
            if known.get().is_none() && !only_deletes {
                known.set(aborts_after_commit(&database).await?);
            }
            let streams = begun.map_or_else(|| begin(&database, "readwrite", durable), Ok)?;
            // The handlers come first, as the transaction may abort while a request is awaited.
            let end = end_of(&streams.transaction);
            let outcome = streams.apply_and_commit(&steps, only_deletes, known.get() != Some(true)).await;
            if let Err(error) = outcome {
                // This fails only if the transaction has been aborted already.
                let _ = streams.transaction.abort();
                let _ = end.await;
                return Err(streams.transaction.error().map_or(error, JsValue::from));
            }
            end.await
        }))
    }

    /// A small commit, whose caller waits for nothing else. So it makes no task and converts no string.
    fn claim_alone(&self, step: &Step, durable: bool) -> Result<Promise> {
        let (name, record) = (step.name(), step.record());
        let transaction = CLAIMING.with(|(store, mode, options)| {
            let transaction = self.database.transaction(store, mode, &options[usize::from(durable)])?;
            transaction.store(store)?.add_with_key(&record, &name).map(|_| transaction)
        })?;
        transaction.commit()?;
        Ok(end_of(&transaction))
    }

    pub fn close(&self) {
        self.database.close();
    }
}

fn begin(database: &Database, mode: &str, durable: bool) -> Result<Streams> {
    let stores = Array::of2(&CHUNKS.into(), &LENGTHS.into());
    let transaction = database.transaction(&stores, &mode.into(), &options(durable))?;
    let (chunks, lengths) = (transaction.object_store(CHUNKS)?, transaction.object_store(LENGTHS)?);
    Ok(Streams { transaction, chunks, lengths })
}

/// Tries it, in a transaction that changes nothing either way. `None` if that fails for some other reason.
async fn aborts_after_commit(database: &Database) -> Result<Option<bool>> {
    let (Streams { transaction, chunks, .. }, key) = (begin(database, "readwrite", false)?, PROBE.into());
    chunks.add_with_key(&0.into(), &key)?;
    chunks.add_with_key(&0.into(), &key)?;
    chunks.delete(&key)?;
    transaction.commit()?;
    let has_completed = end_of(&transaction).await.is_ok();
    Ok(match transaction.error().map(|error| error.name()).as_deref() {
        // The second is WebKit's name for it.
        Some("ConstraintError" | "UnknownError") => Some(true),
        _ => has_completed.then_some(false),
    })
}

/// The streams, as one transaction sees them.
struct Streams {
    transaction: Transaction,
    chunks: IdbObjectStore,
    lengths: IdbObjectStore,
}

impl Streams {
    /// With `only_deletes` it stores nothing, not even for a moment, as a full quota would refuse that.
    async fn apply_and_commit(&self, steps: &[Step], only_deletes: bool, awaits_results: bool) -> Result<()> {
        for step in steps {
            let name = step.name();
            match step.op() {
                Op::Append => self.append(&name, step.offset(), step.bytes())?,
                Op::Replace => self.append(&name, 0.0, step.bytes())?,
                Op::Truncate => self.truncate(&name, step.length()).await?,
                Op::Remove => {
                    self.delete_chunks_from(&name, 0.0)?;
                    self.lengths.delete(&name)?;
                }
                Op::Discard => _ = self.chunks.delete(&chunks_between(&name, step.offset(), step.end())?)?,
                // Adding a record that exists aborts the transaction, with no help from this page.
                Op::Claim => _ = self.lengths.add_with_key(&step.record(), &name)?,
                Op::Clear => {
                    let end = name.unchecked_ref::<JsString>().concat(&"\u{ffff}".into());
                    self.lengths.delete(&IdbKeyRange::bound(&name, &end)?.into())?;
                }
                Op::Guard if only_deletes => {
                    if !outcome::<JsValue>(&self.lengths.get_key(&name)?).await?.is_undefined() {
                        return Err(JsError::new("another tab leads the store").into());
                    }
                }
                Op::Guard => {
                    self.lengths.add_with_key(&0.into(), &name)?;
                    self.lengths.delete(&name)?;
                }
                // The transaction's durability does it, but a browser may skip one that writes nothing.
                Op::Flush if !steps.iter().any(|step| matches!(step.op(), Op::Append | Op::Claim)) => {
                    _ = self.chunks.put_with_key(&0.into(), &FLUSH_MARK.into())?
                }
                Op::Flush => {}
                _ => return Err(JsError::new("unknown storage step").into()),
            }
        }
        if awaits_results {
            // Requests finish in order, and one that fails aborts the transaction and so those after it.
            outcome::<JsValue>(&self.lengths.get_key(&PROBE.into())?).await?;
        }
        self.transaction.commit()
    }

    fn append(&self, name: &JsValue, offset: f64, bytes: Uint8Array) -> Result<()> {
        if offset == 0.0 {
            self.delete_chunks_from(name, 0.0)?;
        }
        let length = bytes.length();
        if length > 0 {
            // Storing a view would store the whole buffer behind it.
            let chunk = if length == bytes.buffer().byte_length() { bytes } else { bytes.slice(0, length) };
            self.chunks.put_with_key(&chunk, &chunk_key(name, offset))?;
        }
        self.set_length(name, offset + f64::from(length))
    }

    async fn truncate(&self, name: &JsValue, length: f64) -> Result<()> {
        self.delete_chunks_from(name, length)?;
        let stream = chunks_between(name, 0.0, f64::INFINITY)?;
        let last = self.chunks.open_cursor_with_range_and_direction(&stream, IdbCursorDirection::Prev)?;
        let last: IdbCursorWithValue = outcome(&last).await?;
        if !last.is_null() {
            let kept = length - offset_of(last.key()?);
            let bytes: Uint8Array = last.value()?.unchecked_into();
            if kept < f64::from(bytes.length()) {
                last.update(&bytes.slice(0, kept as u32))?;
            }
        }
        self.set_length(name, length)
    }

    fn delete_chunks_from(&self, name: &JsValue, offset: f64) -> Result<()> {
        self.chunks.delete(&chunks_between(name, offset, f64::INFINITY)?).map(drop)
    }

    fn set_length(&self, name: &JsValue, length: f64) -> Result<()> {
        self.lengths.put_with_key(&length.into(), name).map(drop)
    }
}

fn options(durable: bool) -> Object {
    let options = Object::new();
    _ = Reflect::set(&options, &"durability".into(), &if durable { "strict" } else { "relaxed" }.into());
    options
}

/// Resolves to nothing once it is committed. A full quota can abort it after every request has succeeded.
fn end_of(transaction: &IdbTransaction) -> Promise {
    let ended = Promise::new(&mut |resolve, reject| {
        transaction
            .set_oncomplete(Some(resolve.bind1(&JsValue::UNDEFINED, &JsValue::UNDEFINED).unchecked_ref()));
        transaction.set_onabort(Some(&reject));
    });
    THROW_CAUSE.with(|handler| ended.unchecked_ref::<Completion>().catch(handler.as_ref()))
}

fn chunk_key(name: &JsValue, offset: f64) -> Array {
    Array::of2(name, &offset.into())
}

fn offset_of(chunk_key: JsValue) -> f64 {
    chunk_key.unchecked_into::<Array>().get(1).as_f64().unwrap_or(f64::NAN)
}

/// The range of the chunks that start at `start` or later, and before `end`.
fn chunks_between(name: &JsValue, start: f64, end: f64) -> Result<JsValue> {
    let (start, end) = (chunk_key(name, start), chunk_key(name, end));
    IdbKeyRange::bound_with_lower_open_and_upper_open(&start, &end, false, true).map(JsValue::from)
}

/// The chunks that follow on from `offset` without a gap. A record that is not bytes counts as a gap.
fn adjacent(mut offset: f64, keys: &Array, chunks: &Array) -> Vec<Uint8Array> {
    let follow = |(key, chunk): (JsValue, JsValue)| {
        let chunk = chunk.dyn_into::<Uint8Array>().ok().filter(|_| offset_of(key) == offset)?;
        offset += f64::from(chunk.length());
        Some(chunk)
    };
    keys.iter().zip(chunks.iter()).map_while(follow).collect()
}

fn join(chunks: &[Uint8Array]) -> Uint8Array {
    if let [only] = chunks {
        return only.clone();
    }
    let (joined, mut start) = (Uint8Array::new_with_length(chunks.iter().map(Uint8Array::length).sum()), 0);
    for chunk in chunks {
        joined.set(chunk, start);
        start += chunk.length();
    }
    joined
}

async fn outcome<T: JsCast>(request: &IdbRequest) -> Result<T> {
    let settled = Promise::new(&mut |resolve, _| {
        request.set_onsuccess(Some(&resolve));
        request.set_onerror(Some(&resolve));
    });
    settled.await?;
    match request.error()? {
        Some(error) => Err(error.into()),
        None => request.result().map(JsCast::unchecked_into),
    }
}

/// The results of two requests of one transaction, which finish in the order in which they were made.
async fn both(first: &IdbRequest, second: &IdbRequest) -> Result<(Array, Array)> {
    let second = outcome(second).await?;
    Ok((first.result()?.unchecked_into(), second))
}
