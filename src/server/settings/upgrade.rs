//! An object's settings in their first stored form: one note of commands, and one digest of all the options.

use sha2::{Digest, Sha256};

use super::handover::CONFIGURATION;
use crate::resp::write_command;
use crate::server::Server;

const OPTIONS: &[u8] = b"hibernation:options";

fn commands_for(options: &[(String, String)]) -> Vec<u8> {
    let mut commands = Vec::new();
    for (name, value) in options {
        write_command(&mut commands, &[b"CONFIG", b"SET", name.as_bytes(), value.as_bytes()]);
        if name == "requirepass" {
            let rule = if value.is_empty() { "nopass".into() } else { format!(">{value}") };
            write_command(&mut commands, &[b"ACL", b"SETUSER", b"default", b"resetpass", rule.as_bytes()]);
        }
    }
    commands
}

impl Server {
    /// Runs the commands, which stores what they set in today's form. The same commit removes the old notes.
    pub fn upgrade_settings(&mut self, options: &[(String, String)]) {
        let Some(digest) = self.notes.get(OPTIONS) else { return };
        let mut commands = self.notes.get(CONFIGURATION).unwrap_or_default().to_vec();
        let overrides = commands_for(options);
        if Sha256::digest(&overrides)[..] != *digest {
            commands.extend(overrides);
        }
        self.configure(&commands);
        self.store_setting(CONFIGURATION, None);
        self.store_setting(OPTIONS, None);
    }
}
