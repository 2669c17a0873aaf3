//! The message by which sentinels find each other, and learn of a failover.

use super::{Context, Group, Kind, MAX_EPOCH, Member};
use crate::address::Address;
use crate::server::Id;

pub const HELLO_CHANNEL: &[u8] = b"__sentinel__:hello";

/// `None` if it is malformed, or about another group.
pub(super) fn receive(groups: &mut [Group], context: &mut Context, hello: &[u8]) -> Option<()> {
    let fields: [&str; 8] = str::from_utf8(hello).ok()?.split(',').collect::<Vec<_>>().try_into().ok()?;
    let [host, port, id, epoch, name, primary_host, primary_port, config_epoch] = fields;
    let address = |host: &str, port: &str| Address::new(host.as_bytes(), port.parse().ok()?).ok();
    let (address, primary) = (address(host, port)?, address(primary_host, primary_port)?);
    let [epoch, config_epoch] =
        [epoch, config_epoch].map(|it| it.parse::<u64>().ok().filter(|it| *it < MAX_EPOCH));
    let (id, epoch, config_epoch) =
        (Id::parse(id.as_bytes()).filter(|id| *id != context.own.id)?, epoch?, config_epoch?);
    let group = groups.iter_mut().find(|group| group.name == name)?;
    let index = group.take_peer(context, id, address)?;
    group.members[index].seen.hello_heard_at = context.now;
    context.raise_epoch(epoch.max(config_epoch));
    if config_epoch > group.config_epoch {
        group.config_epoch = config_epoch;
        context.own.is_changed = true;
        if primary != group.primary().address {
            group.warn_of(context, "+config-update-from", index);
            group.switch_to(context, primary, "observer");
        }
    }
    Some(())
}

impl Group {
    /// An id has one address and an address one id, so that no sentinel is counted twice.
    fn take_peer(&mut self, context: &mut Context, id: Id, address: Address) -> Option<usize> {
        let find = |group: &Self| {
            group
                .members
                .iter()
                .position(|it| it.kind == Kind::Peer && it.id == Some(id) && it.address == address)
        };
        find(self).or_else(|| {
            let is_outdated =
                |it: &mut Member| it.kind == Kind::Peer && (it.id == Some(id) || it.address == address);
            self.members.extract_if(.., is_outdated).for_each(|mut member| member.disconnect(context.s));
            self.add(context, Member::new(Kind::Peer, address.clone(), Some(id)));
            find(self)
        })
    }

    pub(super) fn say_hello(&mut self, Context { s, own, .. }: &mut Context, index: usize) {
        let (primary, given) = (self.primary().address.clone(), &own.announcement.address);
        let Some(link) = &mut self.members[index].seen.link else { return };
        let host = if given.host.is_empty() { Address::host_of(link.local(s)) } else { &given.host };
        let port = if given.port == 0 { s.config.port } else { given.port.into() };
        let hello = format!(
            "{host},{port},{},{},{},{},{},{}",
            own.id, own.epoch, self.name, primary.host, primary.port, self.config_epoch
        );
        link.send(s, None, &[b"PUBLISH", HELLO_CHANNEL, hello.as_bytes()]);
    }
}
