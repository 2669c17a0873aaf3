//! A primary with its replicas and the other sentinels that watch it.

use serde::{Deserialize, Serialize};

use super::failover::Failover;
use super::{Context, Kind, Member, Options};
use crate::address::Address;
use crate::server::Id;

/// Of each kind. What a server or a hello names beyond this is ignored.
const MAX_MEMBERS: usize = 1024;

#[derive(Serialize, Deserialize)]
pub struct Group {
    pub name: String,
    pub options: Options,
    /// The primary comes first.
    pub members: Vec<Member>,
    /// The epoch of the failover that made it the primary. The greatest wins.
    pub config_epoch: u64,
    /// The last epoch in which this sentinel voted, and for whom if it knows.
    pub vote_epoch: u64,
    pub(super) vote: Option<Id>,
    /// What the file said when the state was stored; `None` if a command added the group.
    pub(super) declared: Option<(Address, Options)>,
    /// Since when a quorum has agreed that the primary is down.
    #[serde(skip)]
    pub down_since: Option<i64>,
    #[serde(skip)]
    pub(super) failover: Option<Failover>,
    /// No failover starts here before this.
    #[serde(skip)]
    pub(super) next_failover_at: i64,
}

impl Group {
    pub fn new(name: &[u8], primary: Address, quorum: i64) -> Result<Self, &'static str> {
        let is_plain =
            |name: &&str| !name.is_empty() && name.bytes().all(|it| it.is_ascii_graphic() && it != b',');
        let name =
            str::from_utf8(name).ok().filter(is_plain).ok_or("The name must be one word, with no comma.")?;
        if quorum < 1 {
            return Err("Quorum must be 1 or greater.");
        }
        Ok(Self {
            name: name.into(),
            options: Options::with_quorum(quorum),
            members: vec![Member::new(Kind::Primary, primary, None)],
            config_epoch: 0,
            vote_epoch: 0,
            vote: None,
            declared: None,
            down_since: None,
            failover: None,
            next_failover_at: 0,
        })
    }

    pub fn primary(&self) -> &Member {
        &self.members[0]
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(move |member| member.kind == kind)
    }

    pub fn is_failing_over(&self) -> bool {
        self.failover.is_some()
    }

    /// The primary or a replica.
    pub(super) fn server_at(&self, address: &Address) -> Option<usize> {
        self.members.iter().position(|member| member.kind != Kind::Peer && member.address == *address)
    }

    pub(super) fn add(&mut self, context: &mut Context, member: Member) {
        if self.of_kind(member.kind).count() < MAX_MEMBERS {
            let event = format!("+{}", member.kind_name());
            self.members.push(member);
            context.own.is_changed = true;
            self.note(context, &event, self.members.len() - 1);
        }
    }

    /// Its line of INFO.
    pub(super) fn summary(&self) -> String {
        let Address { host, port } = &self.primary().address;
        let status = if self.down_since.is_some() {
            "odown"
        } else if self.primary().is_down() {
            "sdown"
        } else {
            "ok"
        };
        let replicas = self.of_kind(Kind::Replica).count();
        let sentinels = 1 + self.of_kind(Kind::Peer).count();
        format!(
            "name={},status={status},address={host}:{port},slaves={replicas},sentinels={sentinels}",
            self.name
        )
    }

    /// A member in the words of Redis's events.
    pub fn describe(&self, index: usize) -> String {
        let (member, primary) = (&self.members[index], &self.primary().address);
        let group = format!("{} {} {}", self.name, primary.host, primary.port);
        match member.kind {
            Kind::Primary => format!("master {group}"),
            _ => {
                let Address { host, port } = &member.address;
                format!("{} {} {host} {port} @ {group}", member.kind_name(), member.name())
            }
        }
    }

    pub fn note(&self, context: &mut Context, event: &str, index: usize) {
        context.announce(event, &self.describe(index), Vec::new());
    }

    /// An event that the notification script hears of too.
    pub fn warn(&self, context: &mut Context, event: &str, text: &str) {
        let hook =
            self.options.notification_script.iter().map(|path| vec![path.clone(), event.into(), text.into()]);
        context.announce(event, text, hook.collect());
    }

    pub(super) fn warn_of(&self, context: &mut Context, event: &str, index: usize) {
        self.warn(context, event, &self.describe(index));
    }

    pub fn announce_monitoring(&self, context: &mut Context) {
        self.warn(context, "+monitor", &format!("{} quorum {}", self.describe(0), self.options.quorum));
    }

    /// Makes another server the primary, and the old one a replica. `part` is this sentinel's in that.
    pub(super) fn switch_to(&mut self, context: &mut Context, address: Address, part: &str) {
        let index = self.server_at(&address).unwrap_or_else(|| {
            self.members.push(Member::new(Kind::Replica, address.clone(), None));
            self.members.len() - 1
        });
        self.members.swap(0, index);
        self.members[0].kind = Kind::Primary;
        self.members[index].kind = Kind::Replica;
        self.down_since = None;
        self.failover = None;
        self.next_failover_at = 0;
        context.own.is_changed = true;
        for Member { seen, .. } in &mut self.members {
            seen.agrees_at = None;
            seen.reconfigured = None;
            seen.steady_since = context.now;
            seen.hello_sent_at = 0;
            seen.info_asked_at = 0;
        }
        let old = &self.members[index].address;
        let ends = [old.host.clone(), old.port.to_string(), address.host, address.port.to_string()];
        self.warn(context, "+switch-master", &format!("{} {}", self.name, ends.join(" ")));
        if let (Some(path), Some(notice)) = (&self.options.reconfig_script, context.own.notices.back_mut()) {
            notice
                .hooks
                .push([path, &self.name, part, "start"].map(String::from).into_iter().chain(ends).collect());
        }
        self.note(context, "+slave", index);
    }

    /// Forgets the replicas and peers, which then have to be found again.
    pub fn reset(&mut self, context: &mut Context) {
        for member in &mut self.members {
            member.disconnect(context.s);
        }
        self.members = vec![Member::new(Kind::Primary, self.primary().address.clone(), None)];
        self.down_since = None;
        self.failover = None;
        self.next_failover_at = 0;
        context.own.is_changed = true;
        self.warn_of(context, "+reset-master", 0);
    }
}
