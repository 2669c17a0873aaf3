//! The streams of an open store, as they will be once the write under way is done.
//!
//! A write that finds no room is taken back. That is always possible, because no step that needs room follows the
//! manifest in a write: if the write failed, the old manifest stands, with all that it names.

use super::chunk::Appender;
use super::manifest::{self, Manifest, Part, log_name};
use super::storage::Step;

/// An empty stream, which takes no room. While it exists the store counts as empty, whatever else is there.
pub const EMPTIED: &str = "emptied";

/// JavaScript has it exactly.
const BEYOND_ANY_STREAM: u64 = 1 << 52;

pub struct Streams {
    pub manifest: Manifest,
    pub log: Appender,
    /// The open log as it is stored.
    stored_log: Appender,
    /// The stored manifest, if the write under way replaces it.
    stored_manifest: Option<Manifest>,
    /// Storage has been erased, and the next write must create the store again.
    is_erased: bool,
    /// Steps that give room back. They go before any other write.
    leftovers: Vec<Step>,
}

/// Steps that erase a store without needing room. Where a write can stop halfway, they need the marker [`EMPTIED`].
pub fn erasure(names: Vec<String>, needs_marker: bool) -> Vec<Step> {
    let removals = names.into_iter().chain([manifest::NAME.into()]).map(|name| Step::Remove { name });
    if !needs_marker {
        return removals.collect();
    }
    let marker = Appender::new(EMPTIED.into());
    let mut steps = vec![marker.create(), marker.flush()];
    steps.extend(removals);
    steps.extend([marker.flush(), Step::Remove { name: marker.name }]);
    steps
}

impl Streams {
    pub fn new(manifest: Manifest, log: Appender, leftovers: Vec<Step>) -> Self {
        Self { manifest, stored_log: log.clone(), log, stored_manifest: None, is_erased: false, leftovers }
    }

    pub fn snapshot_bytes(&self) -> u64 {
        self.manifest.parts.iter().filter(|part| part.is_snapshot).map(Part::bytes).sum()
    }

    pub fn log_bytes(&self) -> u64 {
        self.bytes() - self.snapshot_bytes()
    }

    pub fn bytes(&self) -> u64 {
        self.manifest.parts.iter().map(Part::bytes).sum::<u64>() + self.log.len
    }

    /// The steps that a write which adds to the streams begins with.
    pub fn begin_write(&self) -> Vec<Step> {
        if self.is_erased {
            vec![self.log.create(), self.log.flush(), self.manifest.write()]
        } else {
            Vec::new()
        }
    }

    /// [`Streams::write_manifest`] must follow in the same write.
    pub fn change_manifest(&mut self) -> &mut Manifest {
        self.stored_manifest.get_or_insert_with(|| self.manifest.clone());
        &mut self.manifest
    }

    /// Makes the open log a part, and starts the next. It must have been flushed.
    pub fn close_log(&mut self, steps: &mut Vec<Step>) {
        let closed = Part::whole(self.log.name.clone(), false, self.log.len);
        let manifest = self.change_manifest();
        manifest.generation += 1;
        if closed.len > 0 {
            manifest.parts.push(closed);
        }
        self.log = Appender::new(log_name(self.manifest.generation));
        steps.extend([self.log.create(), self.log.flush()]);
    }

    /// Also removes the streams that it no longer names.
    pub fn write_manifest(&mut self, steps: &mut Vec<Step>) {
        steps.push(self.manifest.write());
        if let Some(stored) = &self.stored_manifest {
            steps.extend(removals(stored, &self.manifest));
            let parts = stored.parts.iter().chain(&self.manifest.parts);
            let mut sparse: Vec<_> =
                parts.filter(|part| part.start.is_some()).map(|part| &part.name).collect();
            sparse.dedup();
            for name in sparse {
                self.discard_gaps(name, steps);
            }
        }
    }

    /// Frees what lies before, between and after the parts of one stream.
    pub fn discard_gaps(&self, name: &str, steps: &mut Vec<Step>) {
        let mut offset = 0;
        for part in self.manifest.parts.iter().filter(|part| part.name == name) {
            if offset < part.first_place().read_at {
                steps.push(Step::Discard { name: name.into(), offset, end: part.first_place().read_at });
            }
            offset = part.len;
        }
        steps.push(Step::Discard { name: name.into(), offset, end: BEYOND_ANY_STREAM });
    }

    /// The write under way is done.
    pub fn confirm(&mut self) {
        self.stored_log.clone_from(&self.log);
        self.stored_manifest = None;
        self.is_erased &= self.log.len == 0 && self.manifest.generation == Manifest::FIRST.generation;
    }

    /// The write under way found no room.
    pub fn take_back(&mut self, is_partial: bool) {
        let log = std::mem::replace(&mut self.log, self.stored_log.clone());
        if is_partial && !self.is_erased && (log.name != self.log.name || log.len > self.log.len) {
            self.leftovers.push(Step::Truncate { name: self.log.name.clone(), length: self.log.len });
        }
        if let Some(stored) = self.stored_manifest.take() {
            let unwritten = std::mem::replace(&mut self.manifest, stored);
            self.leftovers.extend(removals(&unwritten, &self.manifest));
        }
    }

    /// For a stream that the manifest does not name.
    pub fn discard(&mut self, name: String) {
        self.leftovers.push(Step::Remove { name });
    }

    pub fn has_leftovers(&self) -> bool {
        !self.leftovers.is_empty()
    }

    pub fn take_leftovers(&mut self) -> Vec<Step> {
        std::mem::take(&mut self.leftovers)
    }

    /// Returns the steps that do it.
    pub fn erase(&mut self, needs_marker: bool) -> Vec<Step> {
        let steps = erasure(self.manifest.stream_names(), needs_marker);
        let log = Appender::new(log_name(Manifest::FIRST.generation));
        *self = Self { is_erased: true, ..Self::new(Manifest::FIRST, log, self.take_leftovers()) };
        steps
    }
}

fn removals(old: &Manifest, new: &Manifest) -> Vec<Step> {
    let kept = new.stream_names();
    old.stream_names()
        .into_iter()
        .filter(|name| !kept.contains(name))
        .map(|name| Step::Remove { name })
        .collect()
}
