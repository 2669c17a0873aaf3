//! A leader's right to the storage: the epoch that fences earlier leaders, and the lease that covers reads.
//!
//! An epoch is claimed by creating the empty stream `epoch-N`, and every write is on condition that
//! `epoch-(N+1)` does not exist or, if it goes to the [`Tail`], that no successor has sealed that.
//!
//! A claim takes room. Where there is none and no other leader exists, the last epoch is *borrowed*: that is enough to
//! read and to remove streams, and the claim is tried again for each other write.

use super::tail::{self, Tail};
use crate::persist::{Census, Request, Response, Step, StoreError, is_manifest, reserve};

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
    /// The claim found no room.
    DroppingReserve,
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
    Commit,
    /// It also folds the tail, and has the postponed steps.
    Write,
    Removal,
}

pub struct Term {
    stage: Stage,
    pub epoch: u64,
    /// The store's id: a proposal, until the listing shows one.
    pub store: u64,
    is_new_store: bool,
    oldest_epoch: u64,
    /// Writes have failed lately, so the last epoch is borrowed if it can be.
    pub is_borrowed: bool,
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
    /// The engine's write, while an epoch is claimed for it.
    unsent: Option<Vec<Step>>,
    tail: Tail,
}

impl Term {
    pub fn new(proposed_store: u64, is_borrowed: bool) -> Self {
        Self {
            stage: Stage::Listing,
            epoch: 0,
            store: proposed_store,
            is_new_store: true,
            oldest_epoch: 1,
            is_borrowed,
            first_listing: Vec::new(),
            tabs: Vec::new(),
            starts_at: i64::MAX,
            has_rival: false,
            lease_end: i64::MIN,
            asked: None,
            postponed: Vec::new(),
            unsent: None,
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

    /// The write that had to wait for its epoch.
    pub fn take_unsent(&mut self) -> Option<Request> {
        self.unsent.take().map(|steps| Request::Write { steps })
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
            Stage::DroppingReserve => {
                Request::Write { steps: vec![Step::Remove { name: reserve::NAME.into() }] }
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
        if !steps.iter().any(Step::needs_room) {
            self.asked = Some((Asked::Removal, now));
            return Request::Write { steps: self.fence_removal(steps) };
        }
        if self.is_borrowed {
            self.unsent = Some(steps);
            self.stage = Stage::Claiming;
            return self.own_request(now);
        }
        if self.postponed.is_empty() && self.tail.take(self.epoch, &mut steps) {
            self.asked = Some((Asked::Commit, now));
            return Request::Write { steps };
        }
        self.asked = Some((Asked::Write, now));
        self.tail.fold(self.epoch, &mut steps);
        steps.splice(..0, [self.guard()].into_iter().chain(self.postponed.clone()));
        Request::Write { steps }
    }

    fn guard(&self) -> Step {
        Step::Guard { name: epoch_name(self.epoch + 1) }
    }

    /// Adds no step that needs room.
    fn fence_removal(&mut self, mut steps: Vec<Step>) -> Vec<Step> {
        // The engine erases the store, and knows nothing of the tails.
        if steps.iter().any(|step| matches!(step, Step::Remove { name } if is_manifest(name))) {
            self.postponed.retain(|step| !step.needs_room() || matches!(step, Step::Claim { .. }));
            steps.extend(self.postponed.iter().filter(|step| matches!(step, Step::Clear { .. })).cloned());
            steps.extend((!self.is_borrowed).then(|| tail::clear(self.epoch)));
            self.tail = Tail::default();
        }
        for step in &steps {
            match step {
                Step::Remove { name } => self.first_listing.retain(|(listed, _)| listed != name),
                Step::Clear { name } => self.first_listing.retain(|(listed, _)| !listed.starts_with(name)),
                _ => {}
            }
        }
        steps.insert(0, self.guard());
        steps
    }

    /// Gives the response back if it is the engine's.
    pub fn accept(&mut self, response: Response, now: i64) -> Result<Option<Response>, StoreError> {
        let Some((asked, since)) = self.asked.take() else { return Ok(None) };
        match (asked, self.stage, response) {
            (Asked::Read, _, Response::Listing(listing)) => {
                self.prepare_seals(&listing, now);
                return Ok(Some(Response::Listing(listing)));
            }
            (Asked::Commit, _, response @ Response::Full { .. }) => {
                self.tail.take_back();
                return Ok(Some(response));
            }
            (Asked::Commit | Asked::Write, _, Response::Written) => {
                self.lease_end = since + LEASE_MS;
                if asked == Asked::Write {
                    self.postponed.clear();
                    self.tail = Tail::default();
                }
                return Ok(Some(Response::Written));
            }
            (Asked::Read | Asked::Commit | Asked::Write | Asked::Removal, _, response) => {
                return Ok(Some(response));
            }
            (_, Stage::Claiming, response @ Response::Full { .. }) => return self.claim_failed(response),
            (_, Stage::DroppingReserve, _) => self.stage = Stage::Claiming,
            (_, Stage::Listing, Response::Listing(listing)) => self.begin(listing),
            (_, Stage::Claiming, _) => {
                self.stage = if self.starts_at == i64::MAX { Stage::Counting } else { Stage::Comparing };
                self.is_borrowed = false;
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
        Ok(None)
    }

    fn claim_failed(&mut self, response: Response) -> Result<Option<Response>, StoreError> {
        self.epoch -= 1;
        if self.unsent.take().is_some() {
            self.stage = Stage::Held;
            return Ok(Some(response));
        }
        if let Some(index) = self.first_listing.iter().position(|(name, _)| name == reserve::NAME) {
            self.first_listing.remove(index);
            self.stage = Stage::DroppingReserve;
        } else if self.is_new_store || std::mem::replace(&mut self.is_borrowed, true) {
            return Err(StoreError::Full);
        } else {
            self.stage = Stage::Counting;
        }
        Ok(None)
    }

    /// The engine loads what this listing shows. If an earlier leader adds to its tail after it, and so renews its
    /// lease, this one's first write fails.
    fn prepare_seals(&mut self, listing: &[(String, u64)], now: i64) {
        let mut steps = Vec::new();
        for epoch in numbers(listing, EPOCH).filter(|epoch| *epoch < self.epoch + u64::from(self.is_borrowed))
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
            && (!self.is_borrowed || data_streams(listing.to_vec()) == self.first_listing)
    }

    fn begin(&mut self, listing: Vec<(String, u64)>) {
        self.epoch = numbers(&listing, EPOCH).max().unwrap_or(0);
        self.oldest_epoch = numbers(&listing, EPOCH).min().unwrap_or(1);
        if let Some(store) = numbers(&listing, STORE).next() {
            (self.store, self.is_new_store) = (store, false);
        }
        self.first_listing = data_streams(listing);
        self.stage = if self.is_borrowed && !self.is_new_store { Stage::Counting } else { Stage::Claiming };
    }

    /// The census follows the claim, so it counts every leader of an earlier epoch that still exists.
    fn count(&mut self, census: Census, now: i64) {
        if self.is_borrowed && !census.alone {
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
        term.accept(response, 0).unwrap();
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
