//! Reading a server's INFO: finding replicas, and putting right one that follows the wrong primary.

use super::member::Report;
use super::probing::{HELLO_MS, INFO_MS};
use super::{Context, Group, Kind, Member};
use crate::address::Address;
use crate::server::Id;
use crate::text::element::parse_integer;

/// Time for the hello of a sentinel that has made the change on purpose.
const GRACE_MS: i64 = 4 * HELLO_MS;

fn value_of<'a>(mut entries: impl Iterator<Item = &'a str>, name: &str, mark: char) -> Option<&'a str> {
    entries.find_map(|entry| entry.strip_prefix(name)?.strip_prefix(mark))
}

fn address(host: Option<&str>, port: Option<&str>) -> Option<Address> {
    Address::new(host?.as_bytes(), port?.parse().ok()?).ok()
}

/// Those that listen nowhere, such as browser tabs, can be neither watched nor promoted.
fn replicas(info: &str) -> impl Iterator<Item = Address> {
    let lines = info.lines().filter_map(|line| Some(line.strip_prefix("slave")?.split_once(':')?.1));
    let addresses = lines
        .filter_map(|it| address(value_of(it.split(','), "ip", '='), value_of(it.split(','), "port", '=')));
    addresses.filter(Address::is_dialable)
}

impl Group {
    pub(super) fn take_info(&mut self, context: &mut Context, index: usize, info: &[u8]) {
        let (info, now) = (String::from_utf8_lossy(info), context.now);
        let text = |name| value_of(info.lines(), name, ':');
        let number = |name| parse_integer(text(name)?.as_bytes());
        let Some(role) = text("role") else { return };
        let report = Report {
            at: now,
            follows: address(text("master_host"), text("master_port")).filter(|_| role == "slave"),
            is_linked: text("master_link_status") == Some("up"),
            unlinked_ms: number("master_link_down_since_seconds").unwrap_or(0).saturating_mul(1000),
            priority: number("slave_priority").unwrap_or(100),
            offset: number("slave_repl_offset").unwrap_or(0),
            is_announced: number("replica_announced") != Some(0),
        };
        let Member { id, seen, .. } = &mut self.members[index];
        let run_id = text("run_id").and_then(|it| Id::parse(it.as_bytes()));
        let has_rebooted = std::mem::replace(id, run_id).is_some_and(|old| Some(old) != run_id);
        if seen.report.at == 0 || seen.report.follows != report.follows {
            seen.steady_since = now;
        }
        seen.report = report;
        if has_rebooted {
            self.note(context, "+reboot", index);
        }
        if index > 0 {
            return self.correct(context, index);
        }
        for address in replicas(&info) {
            if self.server_at(&address).is_none() {
                self.add(context, Member::new(Kind::Replica, address, None));
            }
        }
    }

    /// Only for a primary that is beyond doubt: an old one that has come back is made a replica this way.
    fn correct(&mut self, context: &mut Context, index: usize) {
        let (primary, seen, now) = (self.primary(), &self.members[index].seen, context.now);
        let is_sound = !primary.is_down()
            && primary.seen.silent_since.is_none_or(|since| now - since < HELLO_MS)
            && primary.seen.report.follows.is_none()
            && now - primary.seen.report.at < 2 * INFO_MS;
        let (event, grace) = match &seen.report.follows {
            None => ("+convert-to-slave", GRACE_MS),
            Some(other) if *other != primary.address => ("+fix-slave-config", self.options.failover_timeout),
            Some(_) => return,
        };
        if is_sound && !self.is_failing_over() && seen.down_since.is_none() && now - seen.steady_since > grace
        {
            let address = primary.address.clone();
            self.members[index].seen.steady_since = now;
            self.members[index].send_replicaof(context.s, Some(&address));
            self.note(context, event, index);
        }
    }
}
