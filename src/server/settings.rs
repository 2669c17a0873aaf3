//! What a Redis keeps only until it is restarted: CONFIG SET, users and loaded scripts. They are kept as notes
//! so as to outlive a handover between tabs, or a hibernation.

use crate::resp::write_command;
use crate::script::Script;
use crate::server::config::{Access, Parameter};
use crate::server::{Origin, Server};

const PREFIX: &[u8] = b"setting:";
/// It holds commands.
const CONFIGURATION: &[u8] = b"setting:configuration";
/// With a digest after it. It holds whether the script is pinned, in a byte, and its source.
const SCRIPT: &[u8] = b"setting:script:";

pub struct Settings {
    noted_reconfigurations: u64,
    noted_script_revision: u64,
}

impl Settings {
    pub fn new(server: &Server) -> Self {
        Self {
            noted_reconfigurations: server.reconfigurations,
            noted_script_revision: server.scripts.cache.revision,
        }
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
        *self = Self::new(server);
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
            let commands = server.describe_settings();
            server.write_note(CONFIGURATION, commands);
        }
    }
}

impl Server {
    /// The names and values of the parameters that CONFIG SET has changed.
    pub fn changed_parameters(&mut self) -> Vec<(&'static str, Vec<u8>)> {
        let live = Parameter::all().filter(|parameter| parameter.access == Access::Live);
        live.filter_map(|parameter| {
            let (name, value) = (parameter.names.split(' ').next()?, parameter.get(&mut self.config));
            (value != parameter.get(&mut self.opened_with)).then_some((name, value))
        })
        .collect()
    }

    fn describe_settings(&mut self) -> Vec<u8> {
        let mut out = Vec::new();
        for (name, value) in self.changed_parameters() {
            write_command(&mut out, &[b"CONFIG", b"SET", name.as_bytes(), &value]);
        }
        for user in &self.acl.users {
            let line = user.describe();
            let rules = line.split(|byte| *byte == b' ').skip(2);
            let opening: [&[u8]; 4] = [b"ACL", b"SETUSER", &user.name, b"reset"];
            write_command(&mut out, &opening.into_iter().chain(rules).collect::<Vec<_>>());
        }
        out
    }
}
