//! What one leader of tabs leaves to the next: the parameters and scripts that are not stored for good.

use super::parameters::live_parameters;

use crate::resp::write_command;
use crate::server::{Origin, Server, scripts};

/// It holds commands.
pub(super) const CONFIGURATION: &[u8] = b"setting:configuration";

impl Server {
    /// Without `continues`, no tab had the store open, and what the last leader left is dropped.
    pub fn take_over_settings(&mut self, continues: bool) {
        if !continues {
            self.notes.forget(CONFIGURATION);
            self.notes.forget_under(scripts::NOTE_PREFIX, &|_| false);
        }
        if let Some(commands) = self.notes.get(CONFIGURATION).map(<[u8]>::to_vec) {
            self.configure(&commands);
        }
        self.restore_scripts();
        self.settings.noted_reconfigurations = self.reconfigurations;
    }

    pub(super) fn configure(&mut self, commands: &[u8]) {
        let handle = self.connect(Origin::Local);
        self.run_silently(handle, commands);
        self.disconnect(handle);
    }

    /// Comes before any reply leaves the leader.
    pub fn note_settings_for_handover(&mut self) {
        self.note_scripts();
        if self.settings.noted_reconfigurations == self.reconfigurations {
            return;
        }
        self.settings.noted_reconfigurations = self.reconfigurations;
        let mut commands = Vec::new();
        for parameter in live_parameters().filter(|parameter| !parameter.is_secret()) {
            // A stored one may have been set back to what the store was opened with.
            if self.changed_value(parameter).is_some() || self.is_stored(parameter) {
                let (name, value) = (parameter.name().as_bytes(), parameter.get(&mut self.config));
                write_command(&mut commands, &[b"CONFIG", b"SET", name, &value]);
            }
        }
        if self.notes.get(CONFIGURATION).unwrap_or_default() != commands {
            self.write_note(CONFIGURATION, commands);
        }
    }
}
