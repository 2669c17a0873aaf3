//! Telling a connection when the result of a search has changed, for live queries and transactions.
//!
//! Whether a write changes a result depends on pages, order, scores and neighbours. So nothing here reasons about
//! queries. After an index has changed, each search of it that is tracked runs again, in slices, and its connection
//! hears only if the reply is another.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use super::indexes::{Indexes, Slice, wait_for_parts};
use crate::resp::args::is;
use crate::resp::{Args, Outcome, Reply};
use crate::server::admission::resolve;
use crate::server::{ClientRef, Handle, Mode, Server, StoredCommand};
use crate::table::{self, Traits};
use crate::work;

const MAX_PER_CONNECTION: usize = 4096;
/// What the client's names for searches start with.
const NAME_PREFIX: &[u8] = b"\0search:";
const WORK_PER_SEARCH: usize = 5000;

struct Watch {
    client: ClientRef,
    /// The key that its connection is told of.
    name: Vec<u8>,
    search: StoredCommand,
    /// The real name of its index, if that exists.
    index: Vec<u8>,
    fingerprint: u64,
    is_due: bool,
}

#[derive(Default)]
pub struct Tracked {
    watches: RefCell<VecDeque<Watch>>,
    has_due: Cell<bool>,
    /// MINIUM.FIND's cursors hold statistics that any write changes. So it says here what stands for its reply: a number,
    /// and where its documents lie.
    pub page: Cell<Option<(usize, Range<usize>)>>,
}

fn index_of(s: &Server, search: Args) -> Vec<u8> {
    super::records::find(&s.catalog, search[1]).map_or(Vec::new(), |(name, _)| name.into())
}

impl Tracked {
    /// `None` stands for every index.
    pub fn note_change(&self, index: Option<&[u8]>) {
        for watch in self.watches.borrow_mut().iter_mut() {
            if index.is_none_or(|name| watch.index == name) {
                watch.is_due = true;
                self.has_due.set(true);
            }
        }
    }

    fn run(&self, s: &mut Server, client: Handle, search: &StoredCommand, out: &mut Reply) -> (Outcome, u64) {
        let start = out.bytes.len();
        self.page.set(None);
        let outcome = s.run_unseen(client, search.command, &search.words(), out);
        let (number, range) = self.page.take().unwrap_or((0, start..out.bytes.len()));
        let mut hasher = foldhash::fast::FixedState::with_seed(s.run_id as u64).build_hasher();
        hasher.write_usize(number);
        hasher.write(outcome.as_ref().map_or_else(|error| &error.0[..], |()| &out.bytes[range]));
        (outcome, hasher.finish())
    }

    pub fn fingerprint(&self, s: &mut Server, client: Handle, search: &StoredCommand) -> u64 {
        let mut out = Reply::new(s.clients[client].protocol);
        self.run(s, client, search, &mut out).1
    }

    /// Runs the searches whose index has changed. Returns whether it has come to their end.
    pub fn check(&self, s: &mut Server, indexes: &Indexes, slice: &mut Slice) -> bool {
        // A file that is half imported may yet be undone.
        if s.gate.is_importing() {
            return !self.has_due.get();
        }
        let count = if self.has_due.take() { self.watches.borrow().len() } else { 0 };
        for _ in 0..count {
            if slice.is_over() {
                self.has_due.set(true);
                break;
            }
            // They go round, so that a slice starts where the last one ended.
            let Some(mut watch) = self.watches.borrow_mut().pop_front() else { break };
            if !s.tracking.readers.has(&watch.name, watch.client) {
                continue;
            } else if s.clients.find(watch.client).is_none_or(|client| !client.mode.contains(Mode::TRACKING))
            {
                s.tracking.readers.remove(&watch.name, watch.client);
                continue;
            } else if watch.is_due && !indexes.is_ready(s, watch.search.words()[1], slice) {
                self.has_due.set(true);
            } else if std::mem::take(&mut watch.is_due) {
                let started = work::done();
                let fingerprint = self.fingerprint(s, watch.client.handle, &watch.search);
                slice.spend(s, WORK_PER_SEARCH + (work::done() - started) as usize);
                if fingerprint != watch.fingerprint {
                    s.tracking.readers.remove(&watch.name, watch.client);
                    s.clients.send_invalidation(&mut s.keys.clock, watch.client.handle, Some(&[&watch.name]));
                    continue;
                }
                watch.index = index_of(s, &watch.search.words());
            }
            self.watches.borrow_mut().push_back(watch);
        }
        s.indexing.owes_invalidation = !self.watches.borrow().is_empty();
        !self.has_due.get()
    }
}

/// Checks the search that starts at `start` in the current command. `None` if that has been put off.
fn admit(s: &mut Server, args: Args, start: usize) -> Outcome<Option<StoredCommand>> {
    let search = &args[start..];
    let command = resolve(table::find(search[0]), search)?;
    crate::server::admission::check_arity(command, search)?;
    let opens_cursor = search.iter().skip(3).any(|word| is(word, "withcursor"));
    if !command.has(Traits::SEARCHES) || s.is_disabled_for(s.current, command) || opens_cursor {
        return Err("ERR only a search without a cursor can be tracked or watched".into());
    }
    s.authorize(command, search)?;
    if wait_for_parts(s, command.part, args)? {
        return Ok(None);
    }
    // An error is for the search itself to give.
    let is_put_off = matches!(Indexes::of(s).ready(s, search[1], args), Ok(None));
    Ok((!is_put_off).then(|| StoredCommand::new(command, search)))
}

pub fn minium_track(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    // The name is tracked as a key is, so it would tell of changes to a real key.
    if s.client().grant().is_some() && !args[1].starts_with(NAME_PREFIX) {
        return Err("NOPERM No permissions to access a key".into());
    }
    let Some(search) = admit(s, args, 2)? else { return Ok(()) };
    let (tracked, name) = (&Indexes::of(s).tracked, args[1]);
    let client = ClientRef { handle: s.current, id: s.client().id };
    let (outcome, fingerprint) = tracked.run(s, client.handle, &search, out);
    if s.client().mode.contains(Mode::TRACKING) && !s.client().tracking.broadcast {
        let watches = &mut *tracked.watches.borrow_mut();
        watches.retain(|it| s.clients.find(it.client).is_some() && (it.client != client || it.name != name));
        if watches.iter().filter(|it| it.client == client).count() >= MAX_PER_CONNECTION {
            return Err("SEARCH_LIMIT_OVER A connection can track 4096 searches".into());
        }
        let index = index_of(s, &args[2..]);
        watches.push_back(Watch { client, name: name.into(), search, index, fingerprint, is_due: false });
        if !s.tracking.readers.has(name, client) {
            s.tracking.readers.add(name, client);
        }
        s.indexing.owes_invalidation = true;
    }
    outcome
}

pub fn minium_watch(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    if s.client().mode.contains(Mode::MULTI) {
        return Err("ERR WATCH inside MULTI is not allowed".into());
    } else if s.client().watched_searches.len() >= MAX_PER_CONNECTION {
        return Err("SEARCH_LIMIT_OVER A connection can watch 4096 searches".into());
    }
    let Some(search) = admit(s, args, 1)? else { return Ok(()) };
    let (outcome, fingerprint) = Indexes::of(s).tracked.run(s, s.current, &search, out);
    s.client().watched_searches.push((search, fingerprint));
    outcome
}
