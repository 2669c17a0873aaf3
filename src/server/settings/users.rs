//! The stored users: a note for each that a command has made, changed or deleted.

use serde::{Deserialize, Serialize};

use super::{Baseline, Settings, encode};
use crate::server::Server;
use crate::server::acl::{DEFAULT_USER, StoredUser, User};
use crate::server::config::Parameter;

/// With the user's name after it.
pub(super) const PREFIX: &[u8] = b"user:";

#[derive(Serialize, Deserialize)]
struct Record {
    /// The user's line in redis.conf or the ACL file.
    line: Baseline,
    /// `requirepass`. It concerns only the default user, and only its passwords.
    password: Baseline,
    /// `None` for a user that has a line, and has been deleted.
    user: Option<StoredUser>,
}

impl Settings {
    fn declared(&self, name: &[u8]) -> Option<&User> {
        self.opened_with.extras.users.iter().find(|user| user.name == name)
    }

    /// A record of how the store was opened, with no user yet.
    fn new_record(&mut self, name: &[u8]) -> Record {
        let requirepass = Parameter::find(b"requirepass").expect("it is a parameter");
        let line = self.baseline(self.declared(name).map(User::describe));
        Record { line, password: self.baseline_of(requirepass), user: None }
    }
}

impl Server {
    /// Follows a change of the user, or its deletion.
    pub(in crate::server) fn store_user(&mut self, name: &[u8]) {
        if !self.saving.enabled {
            return;
        }
        let user = self.acl.user(name).map(|user| user.to_stored());
        let record = Record { user, ..self.settings.new_record(name) };
        let is_needed = record.user.is_some() || record.line.given.is_some();
        self.store_setting(&[PREFIX, name].concat(), is_needed.then(|| encode(&record)));
    }
}

/// Follows the parameters, which may have brought another `requirepass`.
pub(super) fn restore(s: &mut Server) {
    if s.settings.declared(DEFAULT_USER).is_none() {
        s.acl.insert(User::standard(&s.config.requirepass));
    }
    for name in s.subjects_under(PREFIX) {
        let (note, now) = ([PREFIX, &name].concat(), s.settings.new_record(&name));
        let record = s.notes.record::<Record>(&note);
        let Some(record) = record.filter(|record| !now.line.overrides(&record.line)) else {
            s.store_setting(&note, None);
            continue;
        };
        let Some(mut user) = record.user.map(|stored| User::from_stored(&name, stored)) else {
            s.acl.remove(&name);
            continue;
        };
        if name == DEFAULT_USER && now.password.overrides(&record.password) {
            user.take_passwords_of(s.acl.default_user());
            s.put_user(user);
        } else {
            s.acl.insert(user);
        }
    }
}
