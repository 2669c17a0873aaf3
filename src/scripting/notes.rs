//! The script cache as notes, for an engine that is replaced while its clients stay.

use super::Scripting;
use crate::server::Server;
use crate::server::scripts::NOTE_PREFIX;

impl Scripting {
    /// Follows SCRIPT LOAD and SCRIPT FLUSH. What only EVAL has cached can wait for the next hibernation.
    pub(super) fn store_if_due(&self, s: &mut Server) {
        if s.host.hibernates {
            let has_changed = self.write_notes(s);
            s.saving.is_vital |= has_changed && s.saving.enabled;
            s.promise_settings();
        }
    }

    /// Returns whether any has changed.
    pub(super) fn write_notes(&self, s: &mut Server) -> bool {
        let cache = self.cache.borrow();
        let revision = self.noted_revision.replace(cache.revision);
        if revision == cache.revision {
            return false;
        }
        let evictions = self.noted_evictions.replace(s.stats.evicted_scripts);
        let mut has_changed = false;
        if cache.flushed_at > revision || evictions != s.stats.evicted_scripts {
            let is_gone = |name: &&[u8]| cache.get(&name[NOTE_PREFIX.len()..]).is_none();
            let names = s.notes.under(NOTE_PREFIX).map(|(name, _)| name);
            for name in names.filter(is_gone).map(Vec::from).collect::<Vec<_>>() {
                s.remove_note(&name);
                has_changed = true;
            }
        }
        for (script, is_pinned) in cache.added_since(revision) {
            let note = [&[u8::from(is_pinned)], &script.source[..]].concat();
            s.write_note(&[NOTE_PREFIX, &script.name].concat(), note);
            has_changed = true;
        }
        has_changed
    }

    pub(super) fn load_notes(&self, s: &mut Server) {
        let notes: Vec<_> = s.notes.under(NOTE_PREFIX).map(|(_, value)| value.to_vec()).collect();
        for (is_pinned, source) in notes.iter().filter_map(|value| value.split_first()) {
            // One that is refused now gives NOSCRIPT, which clients expect of any server.
            _ = self.cache_script(s, source, *is_pinned != 0);
        }
        self.noted_revision.set(self.cache.borrow().revision);
    }
}
