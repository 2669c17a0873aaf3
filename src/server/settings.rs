//! What a Redis keeps only until it is restarted: CONFIG SET, users and loaded scripts. They are kept as notes
//! so as to outlive a handover between tabs, or a hibernation.

use crate::resp::write_command;
use crate::script::Script;
use crate::server::config::{Access, Config, Parameter};
use crate::server::{Origin, Server};

const PREFIX: &[u8] = b"setting:";
/// It holds commands.
const CONFIGURATION: &[u8] = b"setting:configuration";
/// With a digest after it. It holds whether the script is pinned, in a byte, and its source.
const SCRIPT: &[u8] = b"setting:script:";

pub struct Settings {
    /// As the store was opened.
    opened_with: Config,
    noted_reconfigurations: u64,
    noted_script_revision: u64,
}

impl Settings {
    pub fn new(server: &Server) -> Self {
        Self { opened_with: server.config.clone(), noted_reconfigurations: 0, noted_script_revision: 0 }
    }

    pub fn start(&mut self, server: &mut Server, continues: bool) {
        server.notes.forget_under(PREFIX, &|_| continues);
        if let Some(commands) = server.notes.get(CONFIGURATION).map(<[u8]>::to_vec) {
            let handle = server.connect(Origin::Local);
            server.run_silently(handle, &commands);
            server.disconnect(handle);
        }
        let scripts: Vec<_> = server.notes.under(SCRIPT).map(|(_, value)| value.to_vec()).collect();
        for (is_pinned, source) in scripts.iter().filter_map(|value| value.split_first()) {
            // One that is refused now gives NOSCRIPT, which clients expect of any server.
            _ = server.cache_script(source, *is_pinned != 0);
        }
        (self.noted_reconfigurations, self.noted_script_revision) =
            (server.reconfigurations, server.scripts.cache.revision);
    }

    pub fn note_changes(&mut self, server: &mut Server) {
        let revision = std::mem::replace(&mut self.noted_script_revision, server.scripts.cache.revision);
        if revision != self.noted_script_revision {
            let cache = &server.scripts.cache;
            server.notes.forget_under(SCRIPT, &|name| cache.get(&name[SCRIPT.len()..]).is_some());
            let note = |(script, is_pinned): (&Script, bool)| {
                ([SCRIPT, &script.name].concat(), [&[u8::from(is_pinned)], &script.source[..]].concat())
            };
            let notes: Vec<_> = cache.added_since(revision).map(note).collect();
            notes.into_iter().for_each(|(name, value)| server.write_note(&name, value));
        }
        // Writing any note stores the removals of a SCRIPT FLUSH too.
        let was_flushed = server.scripts.cache.flushed_at > revision;
        if std::mem::replace(&mut self.noted_reconfigurations, server.reconfigurations)
            != server.reconfigurations
            || was_flushed
        {
            let commands = self.describe(server);
            server.write_note(CONFIGURATION, commands);
        }
    }

    fn describe(&mut self, server: &mut Server) -> Vec<u8> {
        let mut out = Vec::new();
        for parameter in Parameter::all().filter(|parameter| parameter.access == Access::Live) {
            let (value, mut names) = (parameter.get(&mut server.config), parameter.names.split(' '));
            if let Some(name) = names.next().filter(|_| value != parameter.get(&mut self.opened_with)) {
                write_command(&mut out, &[b"CONFIG", b"SET", name.as_bytes(), &value]);
            }
        }
        for user in &server.acl.users {
            let line = user.describe();
            let rules = line.split(|byte| *byte == b' ').skip(2);
            let opening: [&[u8]; 4] = [b"ACL", b"SETUSER", &user.name, b"reset"];
            write_command(&mut out, &opening.into_iter().chain(rules).collect::<Vec<_>>());
        }
        out
    }
}
