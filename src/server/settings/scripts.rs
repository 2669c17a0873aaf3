//! The script cache as notes, for an engine that is replaced while its clients stay.

use crate::script::Script;
use crate::server::Server;

/// With a digest after it. It holds whether the script is pinned, in a byte, and its source.
pub(super) const PREFIX: &[u8] = b"setting:script:";

impl Server {
    /// Follows SCRIPT LOAD and SCRIPT FLUSH. What only EVAL has cached can wait for the next hibernation.
    pub fn store_scripts_if_due(&mut self) {
        if self.host.hibernates {
            let has_changed = self.note_scripts();
            self.saving.is_vital |= has_changed && self.saving.enabled;
            self.promise_settings();
        }
    }

    /// Brings the notes up to date with the cache. Returns whether any has changed.
    pub(in crate::server) fn note_scripts(&mut self) -> bool {
        let (cache, settings) = (&self.scripts.cache, &mut self.settings);
        let revision = std::mem::replace(&mut settings.noted_script_revision, cache.revision);
        if revision == cache.revision {
            return false;
        }
        let evictions = std::mem::replace(&mut settings.noted_script_evictions, self.stats.evicted_scripts);
        let has_losses = cache.flushed_at > revision || evictions != self.stats.evicted_scripts;
        let mut gone = if has_losses { self.subjects_under(PREFIX) } else { Vec::new() };
        gone.retain(|digest| cache.get(digest).is_none());
        let note = |(script, is_pinned): (&Script, bool)| {
            ([PREFIX, &script.name].concat(), [&[u8::from(is_pinned)], &script.source[..]].concat())
        };
        let added: Vec<_> = cache.added_since(revision).map(note).collect();
        let has_changed = !gone.is_empty() || !added.is_empty();
        for digest in gone {
            self.remove_note(&[PREFIX, &digest].concat());
        }
        for (name, value) in added {
            self.write_note(&name, value);
        }
        has_changed
    }

    pub(super) fn restore_scripts(&mut self) {
        let scripts: Vec<_> = self.notes.under(PREFIX).map(|(_, value)| value.to_vec()).collect();
        for (is_pinned, source) in scripts.iter().filter_map(|value| value.split_first()) {
            // One that is refused now gives NOSCRIPT, which clients expect of any server.
            _ = self.cache_script(source, *is_pinned != 0);
        }
        self.settings.noted_script_revision = self.scripts.cache.revision;
    }
}
