//! What one leader of tabs leaves to the next: the parameters and scripts that are not stored for good.

use super::parameters::{PREFIX, live_parameters};

use crate::resp::{RequestLimits, RequestParser, write_command};
use crate::server::config::Parameter;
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
            self.take_over_parameters(&commands);
        }
        self.restore_scripts();
        self.settings.noted_reconfigurations = self.reconfigurations;
    }

    /// It does not run the commands, since a handover cannot wait for their part.
    fn take_over_parameters(&mut self, mut commands: &[u8]) {
        let limits = RequestLimits { max_bulk_len: i64::MAX, authenticated: true };
        let mut parser = RequestParser::default();
        while let Ok(Some(len)) = parser.parse(commands, limits) {
            if let [_, _, name, value] = parser.words(commands)[..] {
                match Parameter::find(name) {
                    Some(parameter) => _ = parameter.set(&mut self.config, value),
                    None => self.config.extras.set_uncommon(name, value.into()),
                }
            }
            commands = &commands[len..];
        }
        self.apply_config();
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
        for parameter in
            live_parameters().filter(|parameter| !parameter.is_secret() && !parameter.is_uncommon())
        {
            // A stored one may have been set back to what the store was opened with.
            if self.changed_value(parameter).is_some() || self.is_stored(parameter) {
                let (name, value) = (parameter.name().as_bytes(), parameter.get(&mut self.config));
                write_command(&mut commands, &[b"CONFIG", b"SET", name, &value]);
            }
        }
        // These may have come from the last leader, while this one lacks the part that knows them.
        for (name, value) in &self.config.extras.uncommon {
            let is_stored = self.notes.get(&[PREFIX, name].concat()).is_some();
            if is_stored || self.settings.opened_with.extras.uncommon(name) != Some(value) {
                write_command(&mut commands, &[b"CONFIG", b"SET", name, value]);
            }
        }
        if self.notes.get(CONFIGURATION).unwrap_or_default() != commands {
            self.write_note(CONFIGURATION, commands);
        }
    }
}
