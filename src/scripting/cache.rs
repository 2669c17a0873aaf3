//! The scripts that EVALSHA can run.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::{Scripting, check_source_size, shebang};
use crate::bytes;
use crate::resp::{Error, Outcome};
use crate::script::{Kind, Script, sha1_hex};
use crate::server::Server;
use crate::types::blob::Blob;
use crate::types::hashing::hash;
use crate::types::table::{Keyed, Table};

/// Of the scripts that only EVAL has named, the least recently used goes when there are more than this.
const MAX_EVALUATED: usize = 500;
const RECENT_DIGESTS: usize = 128;

struct Cached {
    script: Rc<Script>,
    /// SCRIPT LOAD has named it, so it stays.
    is_pinned: bool,
    /// The revision that added or pinned it.
    revision: u64,
    last_use: Cell<u64>,
    /// The users with tokens who have sent its source. It is hidden from other such users.
    senders: RefCell<Table<Blob>>,
}

impl Keyed for Rc<Cached> {
    fn key(&self) -> &[u8] {
        &self.script.name
    }
}

#[derive(Default)]
pub struct Cache {
    by_digest: Table<Rc<Cached>>,
    /// Each script is in one of these two, which are in the order of their revisions.
    pinned: Vec<Rc<Cached>>,
    evaluated: Vec<Rc<Cached>>,
    uses: Cell<u64>,
    /// Recent digests, by a quick hash of their sources. With them, EVAL seldom has to compute one.
    recent: Vec<[u8; 40]>,
    /// Grows whenever a script is added or pinned, and with each flush.
    pub revision: u64,
    /// The revision that the last flush made.
    pub flushed_at: u64,
}

impl Cache {
    #[inline]
    fn entry(&self, digest: &[u8]) -> Option<&Rc<Cached>> {
        let digest = <&[u8; 40]>::try_from(digest).ok()?;
        self.by_digest.get(digest).or_else(|| self.by_digest.get(&digest.map(|it| it.to_ascii_lowercase())))
    }

    pub fn get(&self, digest: &[u8]) -> Option<&Rc<Script>> {
        self.entry(digest).map(|entry| &entry.script)
    }

    /// Whether the current connection's user must be told that there is no such script.
    pub fn hides(&self, s: &Server, digest: &[u8]) -> bool {
        s.clients[s.current].grant().is_some_and(|grant| {
            self.entry(digest).is_none_or(|entry| entry.senders.borrow().get(&grant.user).is_none())
        })
    }

    pub fn note_sender(&self, s: &Server, script: &Script) {
        if let Some(grant) = s.clients[s.current].grant().filter(|_| self.hides(s, &script.name))
            && let Some(entry) = self.entry(&script.name)
        {
            entry.senders.borrow_mut().insert(Blob::new(&grant.user, &[]));
        }
    }

    /// As [`Cache::get`], for a script that is about to run.
    pub fn fetch(&mut self, digest: &[u8]) -> Option<Rc<Script>> {
        self.entry(digest).map(|entry| self.mark_used(entry))
    }

    /// A source's digest, and its entry.
    fn locate(&mut self, source: &[u8]) -> ([u8; 40], Option<Rc<Cached>>) {
        self.recent.resize(RECENT_DIGESTS, [0; 40]);
        let digest = &mut self.recent[hash(source) as usize % RECENT_DIGESTS];
        let mut entry = self.by_digest.get(digest);
        if !entry.is_some_and(|entry| bytes::equal(&entry.script.source, source)) {
            *digest = sha1_hex(source);
            entry = self.by_digest.get(digest);
        }
        (*digest, entry.cloned())
    }

    fn mark_used(&self, entry: &Cached) -> Rc<Script> {
        self.uses.update(|uses| uses + 1);
        entry.last_use.set(self.uses.get());
        entry.script.clone()
    }

    /// Each script that is newer than a revision, and whether it is pinned.
    pub fn added_since(&self, revision: u64) -> impl Iterator<Item = (&Script, bool)> {
        let newer = [&self.pinned, &self.evaluated]
            .map(|entries| &entries[entries.partition_point(|entry| entry.revision <= revision)..]);
        newer.into_iter().flatten().map(|entry| (&*entry.script, entry.is_pinned))
    }

    /// The script may be there already, but not pinned.
    fn add(&mut self, script: Rc<Script>, is_pinned: bool) {
        let senders = RefCell::default();
        if let Some(old) = self.by_digest.remove(&script.name) {
            senders.swap(&old.senders);
            self.evaluated.retain(|entry| !Rc::ptr_eq(entry, &old));
        }
        self.revision += 1;
        let entry =
            Rc::new(Cached { script, is_pinned, revision: self.revision, last_use: Cell::new(0), senders });
        self.mark_used(&entry);
        self.by_digest.insert(entry.clone());
        if is_pinned { self.pinned.push(entry) } else { self.evaluated.push(entry) }
    }

    /// Returns whether a script had to go.
    fn trim(&mut self) -> bool {
        if self.evaluated.len() <= MAX_EVALUATED {
            return false;
        }
        let oldest = (0..self.evaluated.len()).min_by_key(|place| self.evaluated[*place].last_use.get());
        let evicted = self.evaluated.remove(oldest.unwrap_or(0));
        self.by_digest.remove(&evicted.script.name);
        true
    }
}

impl Scripting {
    /// Compiles a script unless the cache has it. With `pin`, it stays until the next flush.
    pub(super) fn cache_script(&self, s: &mut Server, source: &[u8], pin: bool) -> Outcome<Rc<Script>> {
        let cache = &mut *self.cache.borrow_mut();
        let script = match cache.locate(source) {
            (_, Some(entry)) if entry.is_pinned || !pin => return Ok(cache.mark_used(&entry)),
            (_, Some(entry)) => entry.script.clone(),
            (digest, None) => {
                let flags = shebang::script_flags(source)?;
                check_source_size(s, source)?;
                let compiled = self.vm(Kind::Eval)?.compile(source, &digest, flags);
                let lead = "ERR Error compiling script (new function): ";
                Rc::new(compiled.map_err(|cause| Error::quoting(lead, &cause, ""))?)
            }
        };
        cache.add(script.clone(), pin);
        s.stats.evicted_scripts += u64::from(cache.trim());
        Ok(script)
    }

    pub(super) fn flush_scripts(&self) {
        let revision = self.cache.borrow().revision + 1;
        self.cache.replace(Cache { revision, flushed_at: revision, ..Cache::default() });
        self.vms[Kind::Eval as usize].take();
    }
}
