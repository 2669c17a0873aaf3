//! A leader's right to the storage: the epoch that fences earlier leaders, and the lease that covers reads.
//!
//! An epoch is claimed by creating the empty stream `epoch-N`, and every write is on condition that
//! `epoch-(N+1)` does not exist or, if it goes to the [`Tail`], that no successor has sealed that. No step
//! needs an answer in mid-transaction, so a tab that freezes cannot leave the storage locked.

use super::tail::{self, Tail};
use crate::persist::{Census, Request, Response, Step};

/// For how long after it was seen to be the newest an epoch may serve reads. A leader that has a rival waits
/// this out before it serves anything.
const LEASE_MS: i64 = 500;
/// Timers in browsers are coarse.
const MARGIN_MS: i64 = 25;
/// The last write of a dead tab may be on its way still, and must find its fence standing.
const EPOCHS_KEPT: u64 = 8;

const EPOCH: &str = "epoch-";
const STORE: &str = "store-";

fn epoch_name(epoch: u64) -> String {
    format!("{EPOCH}{epoch}")
}

fn numbers<'a>(listing: &'a [(String, u64)], prefix: &'a str) -> impl Iterator<Item = u64> {
    listing.iter().filter_map(move |(name, _)| name.strip_prefix(prefix)?.parse().ok())
}

fn data_streams(mut listing: Vec<(String, u64)>) -> Vec<(String, u64)> {
    listing.retain(|(name, _)| !name.starts_with(EPOCH));
    listing
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Listing,
    Claiming,
    Counting,
    /// Looking whether the streams are still those that were loaded under a borrowed epoch.
    Comparing,
    Held,
    Lost,
}

#[derive(Clone, Copy, PartialEq)]
enum Asked {
    ForTerm,
    Read,
    Write,
}

pub struct Term {
    stage: Stage,
    pub epoch: u64,
    /// The store's id: a proposal, until the listing shows one.
    pub store: u64,
    is_new_store: bool,
    oldest_epoch: u64,
    /// Storage may be full, so nothing is written until a caller needs it. If no other leader exists, the
    /// last epoch is borrowed until then.
    pub spares_storage: bool,
    /// The data's streams and their lengths, at the start.
    first_listing: Vec<(String, u64)>,
    /// The tabs that had the store open at the start.
    pub tabs: Vec<u64>,
    /// Nothing is served before this.
    pub starts_at: i64,
    has_rival: bool,
    lease_end: i64,
    /// The request under way, and when it began.
    asked: Option<(Asked, i64)>,
    /// Steps that go in front of the next write.
    pub postponed: Vec<Step>,
    tail: Tail,
}

impl Term {
    pub fn new(proposed_store: u64, spares_storage: bool) -> Self {
        Self {
            stage: Stage::Listing,
            epoch: 0,
            store: proposed_store,
            is_new_store: true,
            oldest_epoch: 1,
            spares_storage,
            first_listing: Vec::new(),
            tabs: Vec::new(),
            starts_at: i64::MAX,
            has_rival: false,
            lease_end: i64::MIN,
            asked: None,
            postponed: Vec::new(),
            tail: Tail::default(),
        }
    }

    pub fn is_held(&self) -> bool {
        self.stage == Stage::Held
    }

    pub fn is_lost(&self) -> bool {
        self.stage == Stage::Lost
    }

    /// Whether no later leader can have acknowledged a write by `time`.
    pub fn covers(&self, time: i64) -> bool {
        time < self.lease_end
    }

    /// Whether the lease should be renewed for output of about `time`.
    pub fn runs_short(&self, time: i64) -> bool {
        !self.covers(time + LEASE_MS / 2)
    }

    /// When the request under way began.
    pub fn busy_since(&self) -> Option<i64> {
        self.asked.map(|(_, since)| since)
    }

    /// A borrowed epoch is not for writing.
    pub fn claim_if_borrowed(&mut self) {
        if self.spares_storage && self.is_held() {
            self.stage = Stage::Claiming;
        }
    }

    /// The next step towards holding the term or, once it is held, a check of it.
    pub fn own_request(&mut self, now: i64) -> Request {
        self.asked = Some((Asked::ForTerm, now));
        match self.stage {
            Stage::Claiming => {
                self.epoch += 1;
                let identity = self.is_new_store.then(|| format!("{STORE}{}", self.store));
                let names = [epoch_name(self.epoch)].into_iter().chain(identity);
                Request::Write { steps: names.map(|name| Step::Claim { name, bytes: Vec::new() }).collect() }
            }
            Stage::Counting => Request::Census,
            _ => Request::List,
        }
    }

    /// Passes on a request of the engine.
    pub fn fence(&mut self, request: Request, now: i64) -> Request {
        let Request::Write { mut steps } = request else {
            self.asked = Some((Asked::Read, now));
            return request;
        };
        self.asked = Some((Asked::Write, now));
        if self.postponed.is_empty() && self.tail.take(self.epoch, &mut steps) {
            return Request::Write { steps };
        }
        let mut guarded = vec![Step::Guard { name: epoch_name(self.epoch + 1) }];
        guarded.append(&mut self.postponed);
        self.tail.fold(self.epoch, &mut guarded);
        guarded.append(&mut steps);
        Request::Write { steps: guarded }
    }

    /// Gives the response back if it is the engine's.
    pub fn accept(&mut self, response: Response, now: i64) -> Option<Response> {
        let (asked, since) = self.asked.take()?;
        if asked == Asked::Write {
            self.lease_end = since + LEASE_MS;
        }
        match (asked, self.stage, response) {
            (Asked::Read, _, Response::Listing(listing)) => {
                self.prepare_seals(&listing, now);
                return Some(Response::Listing(listing));
            }
            (Asked::Read | Asked::Write, _, response) => return Some(response),
            (_, Stage::Listing, Response::Listing(listing)) => self.begin(listing),
            (_, Stage::Claiming, _) => {
                self.stage = if self.starts_at == i64::MAX { Stage::Counting } else { Stage::Comparing };
                self.spares_storage = false;
            }
            (_, Stage::Comparing, Response::Listing(listing)) => {
                self.stage =
                    if data_streams(listing) == self.first_listing { Stage::Held } else { Stage::Lost };
            }
            (_, Stage::Counting, Response::Census(census)) => self.count(census, now),
            (_, _, Response::Listing(listing)) if self.is_unchallenged(&listing) => {
                self.lease_end = since + LEASE_MS;
            }
            _ => self.stage = Stage::Lost,
        }
        None
    }

    /// The engine loads what this listing shows. If an earlier leader adds to its tail after it, and so renews its
    /// lease, this one's first write fails.
    fn prepare_seals(&mut self, listing: &[(String, u64)], now: i64) {
        let mut steps = Vec::new();
        for epoch in
            numbers(listing, EPOCH).filter(|epoch| *epoch < self.epoch + u64::from(self.spares_storage))
        {
            tail::seal(epoch, listing, &mut steps);
        }
        steps.append(&mut self.postponed);
        self.postponed = steps;
        if self.has_rival {
            self.starts_at = now + LEASE_MS + MARGIN_MS;
        }
    }

    /// A borrowed epoch fences nobody, so the last write of its dead owner may still have changed the streams.
    fn is_unchallenged(&self, listing: &[(String, u64)]) -> bool {
        numbers(listing, EPOCH).max() == Some(self.epoch)
            && numbers(listing, STORE).eq([self.store])
            && (!self.spares_storage || data_streams(listing.to_vec()) == self.first_listing)
    }

    fn begin(&mut self, listing: Vec<(String, u64)>) {
        self.epoch = numbers(&listing, EPOCH).max().unwrap_or(0);
        self.oldest_epoch = numbers(&listing, EPOCH).min().unwrap_or(1);
        if let Some(store) = numbers(&listing, STORE).next() {
            (self.store, self.is_new_store) = (store, false);
        }
        self.first_listing = data_streams(listing);
        self.stage =
            if self.spares_storage && !self.is_new_store { Stage::Counting } else { Stage::Claiming };
    }

    /// The census follows the claim, so it counts every leader of an earlier epoch that still exists.
    fn count(&mut self, census: Census, now: i64) {
        if self.spares_storage && !census.alone {
            self.stage = Stage::Claiming;
            return;
        }
        if census.alone {
            for epoch in self.oldest_epoch..self.epoch.saturating_sub(EPOCHS_KEPT) {
                self.postponed.extend([Step::Remove { name: epoch_name(epoch) }, tail::clear(epoch)]);
            }
        }
        (self.starts_at, self.has_rival) = (now, !census.alone);
        (self.tabs, self.stage) = (census.tabs, Stage::Held);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(term: &mut Term, response: Response) {
        term.own_request(0);
        term.accept(response, 0);
    }

    fn listing(data: &str) -> Response {
        Response::Listing(["epoch-1", "store-7", data].map(|name| (name.into(), 9)).into())
    }

    /// A dead leader's last write may end a compaction, or add to its tail, while its successor loads.
    #[test]
    fn a_late_write_ends_a_borrowed_term() {
        for (later, is_lost) in [("log-1", false), ("log-2", true), ("tail-1-0", true)] {
            let mut term = Term::new(0, true);
            answer(&mut term, listing("log-1"));
            answer(&mut term, Response::Census(Census { tabs: Vec::new(), alone: true }));
            assert!(term.is_held());
            answer(&mut term, listing(later));
            assert_eq!(term.is_lost(), is_lost, "{later}");
        }
    }
}
