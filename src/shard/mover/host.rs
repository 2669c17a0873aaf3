//! What a mover asks of its host, and how it waits for the result.

use std::cell::Cell;
use std::future::poll_fn;
use std::task::Poll;

use super::map::Map;
use super::{Fault, Outcome};

/// A reply, in the host's own form. So the data on the move passes through without being copied.
pub trait Value: Sized + 'static {
    /// `None` unless it is an array.
    fn into_items(self) -> Option<Vec<Self>>;

    /// `None` unless it is a string.
    fn bytes(&self) -> Option<Vec<u8>>;

    fn integer(&self) -> Option<i64>;

    fn is_empty_string(&self) -> bool;
}

pub enum Word<V> {
    Bytes(Vec<u8>),
    /// A string from a reply, or an array of them that stands for as many words.
    Relayed(V),
}

/// A command for the shard of that name.
pub struct Call<V> {
    pub shard: String,
    pub words: Vec<Word<V>>,
}

impl<V> Call<V> {
    /// `command` has the first words, separated by spaces.
    pub(super) fn new(shard: &str, command: &str) -> Self {
        Self { shard: shard.into(), words: command.split(' ').map(|word| Word::Bytes(word.into())).collect() }
    }

    pub(super) fn with(mut self, word: impl Into<Vec<u8>>) -> Self {
        self.words.push(Word::Bytes(word.into()));
        self
    }

    pub(super) fn relaying(mut self, values: impl IntoIterator<Item = V>) -> Self {
        self.words.extend(values.into_iter().map(Word::Relayed));
        self
    }
}

/// Only the result of `Send` has a value that matters.
pub enum Request<V> {
    /// Sends these all at once. The result is an array of their replies, or the first failure.
    Send(Vec<Call<V>>),
    /// Shows the client a stored map, which it may refuse.
    Adopt(Map),
    /// The shard that the job adds is not in the map yet, so the store that was given for it is to be used.
    UseNewStore,
    /// Waits so many milliseconds. With 0, it only lets other work run.
    Sleep(u32),
}

#[derive(Debug)]
pub struct Failure<V> {
    /// The host's own error, which it gets back if the job fails for it.
    pub error: V,
    /// The message, if it is a shard's reply. Otherwise the command may have run or not.
    pub refusal: Option<String>,
}

impl<V> Fault<V> {
    pub(super) fn is_refusal(&self, start: &str) -> bool {
        matches!(self, Self::Request(Failure { refusal: Some(message), .. }) if message.starts_with(start))
    }
}

/// The host as a job sees it. One request is open at a time.
pub(super) struct Host<V> {
    request: Cell<Option<Request<V>>>,
    result: Cell<Option<Result<V, Failure<V>>>>,
    now: Cell<i64>,
}

impl<V: Value> Host<V> {
    pub fn new(now: i64) -> Self {
        Self { request: Cell::new(None), result: Cell::new(None), now: Cell::new(now) }
    }

    pub fn take_request(&self) -> Request<V> {
        self.request.take().expect("a job waits only for its requests")
    }

    pub fn deliver(&self, result: Result<V, Failure<V>>, now: i64) {
        self.result.set(Some(result));
        self.now.set(now);
    }

    pub fn now(&self) -> i64 {
        self.now.get()
    }

    pub async fn request(&self, request: Request<V>) -> Outcome<V, V> {
        self.request.set(Some(request));
        poll_fn(|_| self.result.take().map_or(Poll::Pending, Poll::Ready)).await.map_err(Fault::Request)
    }

    pub async fn adopt(&self, map: &Map) -> Outcome<(), V> {
        self.request(Request::Adopt(map.clone())).await.map(drop)
    }

    pub async fn send_all(&self, calls: Vec<Call<V>>) -> Outcome<Vec<V>, V> {
        items(self.request(Request::Send(calls)).await?)
    }

    pub async fn send(&self, call: Call<V>) -> Outcome<V, V> {
        self.send_all(vec![call]).await?.pop().ok_or_else(unexpected)
    }
}

pub(super) fn unexpected<V>() -> Fault<V> {
    Fault::Mismatch("A shard gave a reply that this version of Minium does not expect".into())
}

pub(super) fn items<V: Value>(reply: V) -> Outcome<Vec<V>, V> {
    reply.into_items().ok_or_else(unexpected)
}

pub(super) fn tuple<const N: usize, V: Value>(reply: V) -> Outcome<[V; N], V> {
    items(reply)?.try_into().map_err(|_| unexpected())
}

pub(super) fn bytes<V: Value>(reply: &V) -> Outcome<Vec<u8>, V> {
    reply.bytes().ok_or_else(unexpected)
}

pub(super) fn strings<V: Value>(reply: V) -> Outcome<Vec<Vec<u8>>, V> {
    items(reply)?.iter().map(bytes).collect()
}
