//! Expiry on a device. A synced key is only hidden, until the server removes it: the server's next effects may need it.

use crate::data::Data;
use crate::keyspace::Deadlines;
use crate::server::Server;
use crate::sync::scope::Patterns;

const KEYS_PER_SLICE: usize = 1024;

pub struct Expiry {
    /// Deadlines before this have been seen to.
    swept: i64,
}

impl Default for Expiry {
    fn default() -> Self {
        Self { swept: i64::MIN }
    }
}

impl Expiry {
    /// When the deadline that comes after so many others has passed.
    fn after(&self, s: &Server, skipped: usize) -> i64 {
        let next =
            |all: &Deadlines| all.get(all.passed(self.swept) + skipped).map(|it| it.at.saturating_add(1));
        let lists = s.keys.databases().iter().flat_map(|it| [it.deadlines(), it.field_deadlines()]);
        lists.filter(|it| !it.is_empty()).filter_map(next).min().unwrap_or(i64::MAX)
    }

    pub fn due(&self, s: &Server) -> i64 {
        if s.keys.has_deadlines() { self.after(s, 0) } else { i64::MAX }
    }

    pub fn sweep(&mut self, s: &mut Server, local: &Patterns) {
        let until = s.keys.now().min(self.after(s, KEYS_PER_SLICE));
        let since = std::mem::replace(&mut self.swept, until).min(until);
        for database in 0..s.keys.databases().len() {
            let mut expired: Vec<Box<[u8]>> = Vec::new();
            s.keys.databases()[database].visit_expired(since, until, &mut |key| expired.push(key.into()));
            for key in expired {
                if database == 0 && !local.matches(&key) {
                    s.invalidate_tracked(&key);
                } else {
                    s.within(database, |s| remove_expired(s, &key));
                }
            }
        }
    }
}

fn remove_expired(s: &mut Server, key: &[u8]) {
    s.keys.passive = false;
    // A lookup removes only some of a hash's expired fields.
    while s.keys.contains(key) && !s.keys.notices.is_empty() {
        s.report_notices();
    }
    s.report_notices();
    s.keys.passive = true;
}
