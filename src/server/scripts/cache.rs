//! The scripts that EVALSHA can run.

use std::rc::Rc;

use super::shebang;
use crate::bytes;
use crate::script::{Kind, Script, sha1_hex};
use crate::server::{Error, Outcome, Server};
use crate::types::hashing::hash;

/// Of the scripts that only EVAL has named, the least recently used goes when there are more than this.
const MAX_EVALUATED: usize = 500;
const RECENT_DIGESTS: usize = 128;

struct Cached {
    script: Rc<Script>,
    /// SCRIPT LOAD has named it, so it stays.
    is_pinned: bool,
    /// The revision that added or pinned it.
    revision: u64,
    last_use: u64,
}

#[derive(Default)]
pub struct Cache {
    /// Sorted by name, which is the digest.
    entries: Vec<Cached>,
    uses: u64,
    /// Recent digests, by a quick hash of their sources. With them, EVAL seldom has to compute one.
    recent: Vec<[u8; 40]>,
    /// Grows whenever a script is added or pinned, and with each flush.
    pub revision: u64,
    /// The revision that the last flush made.
    pub flushed_at: u64,
}

impl Cache {
    #[inline]
    fn place_of(&self, digest: &[u8]) -> Result<usize, usize> {
        let digest = <[u8; 40]>::try_from(digest).map_err(|_| 0usize)?;
        let search =
            |digest: &[u8]| self.entries.binary_search_by(|it| bytes::compare(&it.script.name, digest));
        search(&digest).or_else(|_| search(&digest.map(|digit| digit.to_ascii_lowercase())))
    }

    pub fn get(&self, digest: &[u8]) -> Option<&Rc<Script>> {
        self.place_of(digest).ok().map(|index| &self.entries[index].script)
    }

    /// As [`Cache::get`], for a script that is about to run.
    pub fn fetch(&mut self, digest: &[u8]) -> Option<Rc<Script>> {
        self.place_of(digest).ok().map(|index| self.mark_used(index))
    }

    /// A source's digest, and its place.
    fn locate(&mut self, source: &[u8]) -> ([u8; 40], Result<usize, usize>) {
        self.recent.resize(RECENT_DIGESTS, [0; 40]);
        let slot = hash(source) as usize % RECENT_DIGESTS;
        let mut place = self.place_of(&self.recent[slot]);
        if !place.is_ok_and(|index| bytes::equal(&self.entries[index].script.source, source)) {
            self.recent[slot] = sha1_hex(source);
            place = self.place_of(&self.recent[slot]);
        }
        (self.recent[slot], place)
    }

    fn mark_used(&mut self, index: usize) -> Rc<Script> {
        self.uses += 1;
        self.entries[index].last_use = self.uses;
        self.entries[index].script.clone()
    }

    /// Each script that is newer than a revision, and whether it is pinned.
    pub fn added_since(&self, revision: u64) -> impl Iterator<Item = (&Script, bool)> {
        let newer = self.entries.iter().filter(move |entry| entry.revision > revision);
        newer.map(|entry| (&*entry.script, entry.is_pinned))
    }

    /// Returns whether a script had to go.
    fn trim(&mut self) -> bool {
        let evaluated = self.entries.iter().enumerate().filter(|(_, entry)| !entry.is_pinned);
        let oldest = evaluated.clone().min_by_key(|(_, entry)| entry.last_use).map(|(index, _)| index);
        oldest.filter(|_| evaluated.count() > MAX_EVALUATED).map(|index| self.entries.remove(index)).is_some()
    }
}

impl Server {
    /// Compiles a script unless the cache has it. With `pin`, it stays until the next flush.
    pub fn cache_script(&mut self, source: &[u8], pin: bool) -> Outcome<Rc<Script>> {
        let (digest, place) = self.scripts.cache.locate(source);
        if let Err(index) = place {
            let flags = shebang::script_flags(source)?;
            self.check_source_size(source)?;
            let compiled = self.scripts.vm(Kind::Eval).compile(source, &digest, flags);
            let lead = "ERR Error compiling script (new function): ";
            let script = Rc::new(compiled.map_err(|cause| Error::quoting(lead, &cause, ""))?);
            let entry = Cached { script, is_pinned: pin, revision: 0, last_use: 0 };
            self.scripts.cache.entries.insert(index, entry);
        }
        let (cache, index) = (&mut self.scripts.cache, place.unwrap_or_else(|index| index));
        let (script, entry) = (cache.mark_used(index), &mut cache.entries[index]);
        if place.is_err() || pin && !entry.is_pinned {
            cache.revision += 1;
            (entry.revision, entry.is_pinned) = (cache.revision, pin);
            self.stats.evicted_scripts += u64::from(!pin && cache.trim());
        }
        Ok(script)
    }

    pub fn flush_scripts(&mut self) {
        let revision = self.scripts.cache.revision + 1;
        self.scripts.cache = Cache { revision, flushed_at: revision, ..Cache::default() };
        self.scripts.vms[Kind::Eval as usize] = None;
    }
}
