//! The client's part in changing the map of `shard()`: storing the first map, adding shards and moving slots.
//!
//! A [`Mover`] does one [`Job`] and no I/O. Its host calls [`Mover::start`], carries out the [`Request`] that it gets,
//! and hands the result to [`Mover::resume`], until the job is done. A host may drop a mover at any moment, because
//! all that another needs to go on is in the shards' copies of the map.

mod founding;
mod growing;
mod host;
pub mod map;
mod members;
mod moving;
mod setup;
mod users;

use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use host::Host;
pub use host::{Call, Failure, Request, Value, Word};
use map::Map;
use serde::Deserialize;

/// `home` is the shard whose copy of the map counts. `timeout` is the longest wait for subscribers, in milliseconds.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Job {
    /// Stores the first map.
    Found {
        map: Map,
    },
    /// Takes in a store, and gives it an even share of the slots.
    AddShard {
        home: String,
        name: String,
        timeout: i64,
    },
    MoveSlots {
        home: String,
        first: usize,
        last: usize,
        to: String,
        timeout: i64,
    },
    /// Brings the slots of this map's move back into service, since its mover may have gone.
    FinishMove {
        map: Map,
    },
}

/// Why a job has failed.
#[derive(Debug)]
pub enum Fault<V> {
    Request(Failure<V>),
    /// The stores do not fit the map, or each other.
    Mismatch(String),
    /// The job makes no sense for this kind of map.
    Unsupported(String),
}

type Outcome<T, V> = Result<T, Fault<V>>;

pub enum Step<V> {
    Request(Request<V>),
    Done(Outcome<(), V>),
}

pub struct Mover<V> {
    host: Rc<Host<V>>,
    /// The compiler makes the state machine, so that the protocol reads straight down.
    work: Pin<Box<dyn Future<Output = Outcome<(), V>>>>,
}

impl<V: Value> Mover<V> {
    pub fn start(job: Job, now: i64) -> (Self, Step<V>) {
        let host = Rc::new(Host::new(now));
        let mut mover = Self { host: host.clone(), work: Box::pin(async move { host.run(job).await }) };
        let step = mover.advance();
        (mover, step)
    }

    /// Takes the result of the last request. It must not be called once the job is done.
    pub fn resume(&mut self, result: Result<V, Failure<V>>, now: i64) -> Step<V> {
        self.host.deliver(result, now);
        self.advance()
    }

    fn advance(&mut self) -> Step<V> {
        match self.work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(outcome) => Step::Done(outcome),
            Poll::Pending => Step::Request(self.host.take_request()),
        }
    }
}

impl<V: Value> Host<V> {
    async fn run(&self, job: Job) -> Outcome<(), V> {
        match job {
            Job::Found { map } => self.found(&map).await,
            Job::AddShard { home, name, timeout } => self.add_shard(&home, &name, timeout).await,
            Job::MoveSlots { home, first, last, to, timeout } => {
                self.move_slots(&home, first..last.saturating_add(1), &to, timeout).await
            }
            // Its caller wants the slots served, and does not mind by which shard.
            Job::FinishMove { map } => self.adopt(&self.finish_move(map, &mut Vec::new()).await?).await,
        }
    }
}
