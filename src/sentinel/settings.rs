//! The `sentinel` directives of a file, and how they combine with the stored state.

use serde::{Deserialize, Serialize};

use super::{Group, Kind, Member, Sentinel, Shared};
use crate::address::Address;
use crate::server::Id;
use crate::text::element::parse_integer;

const BAD_VALUE: &str = "the value is not valid";
const UNKNOWN: &str = "unknown option, or wrong number of arguments";

/// A group's. Times are milliseconds.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Options {
    pub quorum: i64,
    pub down_after: i64,
    pub failover_timeout: i64,
    pub parallel_syncs: i64,
    pub(super) login: [Vec<u8>; 2],
    pub notification_script: Option<String>,
    pub reconfig_script: Option<String>,
}

/// How a sentinel appears to its peers.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Announcement {
    /// Empty, or 0, for what the connection shows.
    pub address: Address,
    /// For logging in to them.
    pub login: [Vec<u8>; 2],
}

fn number(value: &[u8], least: i64) -> Result<i64, &'static str> {
    parse_integer(value).filter(|number| (least..1 << 40).contains(number)).ok_or(BAD_VALUE)
}

fn port(value: &[u8]) -> Result<u16, &'static str> {
    number(value, 0)?.try_into().map_err(|_| "Invalid port number")
}

impl Options {
    pub(super) fn with_quorum(quorum: i64) -> Self {
        Self {
            quorum,
            down_after: 30_000,
            failover_timeout: 180_000,
            parallel_syncs: 1,
            login: Default::default(),
            notification_script: None,
            reconfig_script: None,
        }
    }

    /// The scripts are not among these: only the file can name a program.
    pub fn set(&mut self, name: &[u8], value: &[u8]) -> Option<Result<(), &'static str>> {
        let positive = |field: &mut i64| number(value, 1).map(|number| *field = number);
        Some(match &name.to_ascii_lowercase()[..] {
            b"quorum" => positive(&mut self.quorum),
            b"down-after-milliseconds" => positive(&mut self.down_after),
            b"failover-timeout" => positive(&mut self.failover_timeout),
            b"parallel-syncs" => positive(&mut self.parallel_syncs),
            name @ (b"auth-user" | b"auth-pass") => {
                self.login[usize::from(name == b"auth-pass")] = value.into();
                Ok(())
            }
            b"master-reboot-down-after-period" if value == b"0" => Ok(()),
            _ => return None,
        })
    }
}

impl Announcement {
    pub fn set(&mut self, name: &[u8], value: &[u8]) -> Option<Result<(), &'static str>> {
        Some(match &name.to_ascii_lowercase()[..] {
            b"announce-ip" => {
                let address = if value.is_empty() { Ok(Address::default()) } else { Address::new(value, 0) };
                address.map(|address| self.address.host = address.host)
            }
            b"announce-port" => port(value).map(|port| self.address.port = port),
            name @ (b"sentinel-user" | b"sentinel-pass") => {
                self.login[usize::from(name == b"sentinel-pass")] = value.into();
                Ok(())
            }
            // Names are always taken, and passed on as they are.
            b"resolve-hostnames" | b"announce-hostnames" | b"deny-scripts-reconfig" => Ok(()),
            _ => return None,
        })
    }
}

impl Sentinel {
    pub fn blank(id: Id) -> Self {
        Self {
            own: Shared {
                id,
                epoch: 0,
                announcement: Announcement::default(),
                declared: Announcement::default(),
                is_changed: true,
                notices: Default::default(),
            },
            groups: Vec::new(),
            last_cron: 0,
            next_cron: 0,
        }
    }

    /// Takes the words after `monitor`.
    pub fn add_group(
        &mut self,
        [name, host, port_number, quorum]: [&[u8]; 4],
    ) -> Result<&Group, &'static str> {
        if self.group(name).is_some() {
            return Err("Duplicate master name.");
        }
        let (address, quorum) =
            (Address::new(host, port(port_number)?)?, parse_integer(quorum).ok_or("Invalid quorum")?);
        self.groups.push(Group::new(name, address, quorum)?);
        self.own.is_changed = true;
        Ok(&self.groups[self.groups.len() - 1])
    }

    /// Takes the words after `sentinel`. Those that Redis writes back to its file are among them.
    pub fn apply(&mut self, words: &[Vec<u8>]) -> Result<(), &'static str> {
        let (option, words) =
            (words[0].to_ascii_lowercase(), words[1..].iter().map(Vec::as_slice).collect::<Vec<_>>());
        let id = |word| Id::parse(word).ok_or("an id has 40 letters and digits");
        let (name, values) = match (&option[..], &words[..]) {
            (b"monitor", [name, host, port, quorum]) => {
                return self.add_group([name, host, port, quorum]).map(drop);
            }
            (b"myid", [word]) => return id(word).map(|id| self.own.id = id),
            (b"current-epoch", [epoch]) => {
                return number(epoch, 0).map(|epoch| self.own.epoch = epoch as u64);
            }
            (_, [value]) => return self.own.announcement.set(&option, value).unwrap_or(Err(UNKNOWN)),
            (_, [name, values @ ..]) => (name, values),
            _ => return Err(UNKNOWN),
        };
        let index = self.group(name).ok_or("No such master with specified name.")?;
        let group = &mut self.groups[index];
        let text = |word: &[u8]| Some(String::from_utf8_lossy(word).into());
        let mut add = |kind, host, port_number, id| {
            Address::new(host, port(port_number)?)
                .map(|address| group.members.push(Member::new(kind, address, id)))
        };
        match (&option[..], values) {
            (b"known-replica" | b"known-slave", [host, port]) => add(Kind::Replica, host, port, None)?,
            (b"known-sentinel", [host, port, word]) => add(Kind::Peer, host, port, Some(id(word)?))?,
            (b"config-epoch", [epoch]) => group.config_epoch = number(epoch, 0)? as u64,
            (b"leader-epoch", [epoch]) => group.vote_epoch = number(epoch, 0)? as u64,
            (b"notification-script", [path]) => group.options.notification_script = text(path),
            (b"client-reconfig-script", [path]) => group.options.reconfig_script = text(path),
            (_, [value]) => group.options.set(&option, value).unwrap_or(Err(UNKNOWN))?,
            _ => return Err(UNKNOWN),
        }
        self.own.epoch = self.own.epoch.max(group.config_epoch);
        Ok(())
    }

    /// What is stored holds, except where the file has changed since.
    pub(super) fn resume(mut self, stored: Option<Self>) -> Self {
        self.own.declared = self.own.announcement.clone();
        for group in &mut self.groups {
            group.declared = Some((group.primary().address.clone(), group.options.clone()));
        }
        let Some(Self { own, groups, .. }) = stored else { return self };
        self.own.id = own.id;
        self.own.epoch = self.own.epoch.max(own.epoch);
        if own.declared == self.own.declared {
            self.own.announcement = own.announcement;
        }
        for mut group in groups {
            let Some(fresh) = self.group(group.name.as_bytes()).map(|index| &mut self.groups[index]) else {
                self.groups.extend(group.declared.is_none().then_some(group));
                continue;
            };
            fresh.vote_epoch = fresh.vote_epoch.max(group.vote_epoch);
            if group.declared.as_ref().is_some_and(|(address, _)| *address == fresh.primary().address) {
                if group.declared != fresh.declared {
                    group.options = fresh.options.clone();
                    group.declared = fresh.declared.clone();
                }
                *fresh = group;
            }
        }
        self
    }
}
