//! Describing connections, and ending those that fit a description.

use crate::server::prelude::*;
use crate::server::{Client, Handle, Mode};
use crate::text::element::parse_integer;

fn write_list(s: &mut Server, handles: Vec<Handle>, out: &mut Reply) -> Outcome {
    let now = s.keys.now();
    let lines = handles
        .into_iter()
        .flat_map(|handle| s.clients[handle].describe(handle, now).into_iter().chain(*b"\n"));
    out.verbatim(&lines.collect::<Vec<u8>>());
    Ok(())
}

pub fn client_info(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    write_list(s, vec![s.current], out)
}

fn type_test(name: &[u8]) -> Outcome<fn(&Client) -> bool> {
    Ok(match &*keyword(name) {
        b"normal" => |client| !client.mode.intersects(Mode::SUBSCRIBED | Mode::SERVER),
        b"pubsub" => |client| client.mode.contains(Mode::SUBSCRIBED),
        b"master" => |client| client.mode.contains(Mode::PRIMARY),
        b"replica" | b"slave" => |client| client.mode.contains(Mode::REPLICA),
        _ => return Err(Error::quoting("ERR Unknown client type '", name, "'")),
    })
}

pub fn client_list(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let handles = match &args[2..] {
        [] => s.clients.matching(|_| true),
        [option, name] if is(option, "type") => s.clients.matching(type_test(name)?),
        [option, ids @ ..] if is(option, "id") && !ids.is_empty() => {
            let ids: Option<Vec<_>> = ids.iter().map(|id| parse_integer(id)).collect();
            let with_id = |id: i64| s.clients.matching(|client| client.id == id as u64);
            ids.ok_or("ERR Invalid client ID")?.into_iter().flat_map(with_id).collect()
        }
        _ => return Err(Error::SYNTAX),
    };
    write_list(s, handles, out)
}

/// A filter that is given twice keeps its last value.
#[derive(Default)]
struct Filter<'a> {
    id: Option<u64>,
    of_type: Option<fn(&Client) -> bool>,
    peer: Option<&'a [u8]>,
    local: Option<&'a [u8]>,
    user: Option<&'a [u8]>,
    created_by: Option<i64>,
    spared: Option<u64>,
}

impl<'a> Filter<'a> {
    fn parse(s: &mut Server, words: Args<'a>) -> Outcome<Self> {
        let own_id = s.client().id;
        let (mut filter, mut options) = (Self { spared: Some(own_id), ..Self::default() }, Options(words));
        while let Some(option) = options.keyword() {
            let value = options.value()?;
            match &*option {
                b"id" => {
                    filter.id = Some(at_least(value, 1, "ERR client-id should be greater than 0")? as u64)
                }
                b"type" => filter.of_type = Some(type_test(value)?),
                b"addr" => filter.peer = Some(value),
                b"laddr" => filter.local = Some(value),
                b"user" if s.acl.user(value).is_some() => filter.user = Some(value),
                b"user" => return Err(Error::quoting("ERR No such user '", value, "'")),
                b"skipme" if is(value, "yes") || is(value, "no") => {
                    filter.spared = is(value, "yes").then_some(own_id)
                }
                b"maxage" => {
                    parse_integer(value).ok_or("ERR maxage is not an integer or out of range")?;
                    let seconds = at_least(value, 1, "ERR maxage should be greater than 0")?;
                    filter.created_by = Some(s.keys.now().saturating_sub(seconds.saturating_mul(1000)));
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(filter)
    }

    /// A sentinel kills by type after a failover, which must not cost the store's own program its connection.
    fn accepts(&self, client: &Client) -> bool {
        self.id.is_none_or(|id| client.id == id)
            && self.of_type.is_none_or(|test| test(client) && !client.origin.is_local())
            && self.peer.is_none_or(|peer| peer == client.origin.peer().as_bytes())
            && self.local.is_none_or(|local| local == client.origin.local().as_bytes())
            && self.user.is_none_or(|user| user == client.user_name())
            && self.created_by.is_none_or(|moment| client.created <= moment)
            && self.spared != Some(client.id)
            && !client.closing
    }
}

pub fn client_kill(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let by_address = args.len() == 3;
    let filter = if by_address {
        Filter { peer: Some(args[2]), ..Filter::default() }
    } else {
        Filter::parse(s, &args[2..])?
    };
    let victims = s.clients.matching(|client| filter.accepts(client));
    victims.iter().for_each(|victim| s.close(*victim));
    match by_address {
        true if victims.is_empty() => return Err("ERR No such client".into()),
        true => out.ok(),
        false => out.count(victims.len()),
    }
    Ok(())
}
