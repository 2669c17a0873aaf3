//! Changing what a sentinel watches and how, and its peers' questions.

use super::{with, with_group};
use crate::server::Id;
use crate::server::prelude::*;
use crate::types::glob;

pub fn sentinel_monitor(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    with(s, args, |sentinel, s| {
        sentinel.add_group([args[2], args[3], args[4], args[5]]).map_err(|cause| format!("ERR {cause}"))?;
        let (groups, mut context) = sentinel.context(s);
        groups[groups.len() - 1].announce_monitoring(&mut context);
        out.ok();
        Ok(())
    })
}

pub fn sentinel_remove(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    with_group(s, args, |group, context| {
        group.warn(context, "-monitor", &group.describe(0));
        for member in &mut group.members {
            member.disconnect(context.s);
        }
        Ok(())
    })?;
    with(s, args, |sentinel, _| {
        sentinel.groups.retain(|group| group.name.as_bytes() != args[2]);
        sentinel.own.is_changed = true;
        out.ok();
        Ok(())
    })
}

/// Either every option changes or none does.
pub fn sentinel_set(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    with_group(s, args, |group, context| {
        let mut options = group.options.clone();
        for pair in args[3..].chunks(2) {
            match pair.get(1).and_then(|value| options.set(pair[0], value)) {
                Some(Ok(())) => {}
                Some(Err(_)) => {
                    return Err(Error::join(&[
                        b"ERR Invalid argument '",
                        pair[1],
                        b"' for SENTINEL SET '",
                        pair[0],
                        b"'",
                    ]));
                }
                None if pair[0].to_ascii_lowercase().ends_with(b"-script") => {
                    return Err("ERR Scripts can be named only in the sentinel's file".into());
                }
                None => {
                    return Err(Error::quoting(
                        "ERR Unknown option or number of arguments for SENTINEL SET '",
                        pair[0],
                        "'",
                    ));
                }
            }
        }
        group.options = options;
        context.own.is_changed = true;
        if args[3..].iter().any(|word| is(word, "auth-pass") || is(word, "auth-user")) {
            for member in &mut group.members {
                member.disconnect(context.s);
            }
        }
        out.ok();
        Ok(())
    })
}

pub fn sentinel_config(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    with(s, args, |sentinel, s| {
        let mut announcement = sentinel.own.announcement.clone();
        if is(args[2], "get") {
            let (port, [user, password]) = (announcement.address.port.to_string(), &announcement.login);
            let values =
                [announcement.address.host.as_bytes(), port.as_bytes(), user, password, b"yes", b"yes"];
            let names =
                "announce-ip announce-port sentinel-user sentinel-pass resolve-hostnames announce-hostnames";
            let is_asked =
                |(name, _): &(&str, _)| args[3..].iter().any(|it| glob::matches(it, name.as_bytes(), true));
            let pairs: Vec<_> = names.split(' ').zip(values).filter(is_asked).collect();
            out.map(pairs.len());
            for (name, value) in pairs {
                out.field(name).bulk(value);
            }
            return Ok(());
        }
        if !is(args[2], "set") {
            return Err(
                "ERR Only SENTINEL CONFIG GET <param> [<param> <param> ...]/ SET <param> <value> [<param> \
                <value> ...] are supported."
                    .into(),
            );
        }
        for pair in args[3..].chunks(2) {
            let outcome = pair.get(1).and_then(|value| announcement.set(pair[0], value)?.ok());
            outcome.ok_or_else(|| {
                Error::quoting("ERR Invalid argument '", pair[0], "' to SENTINEL CONFIG SET")
            })?;
        }
        sentinel.own.announcement = announcement;
        sentinel.own.is_changed = true;
        sentinel
            .groups
            .iter_mut()
            .flat_map(|group| &mut group.members)
            .for_each(|member| member.disconnect(s));
        out.ok();
        Ok(())
    })
}

pub fn sentinel_reset(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    with(s, args, |sentinel, s| {
        let (groups, mut context) = sentinel.context(s);
        let named = groups.iter_mut().filter(|group| glob::matches(args[2], group.name.as_bytes(), false));
        out.count(named.map(|group| group.reset(&mut context)).count());
        Ok(())
    })
}

pub fn sentinel_failover(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    with_group(s, args, |group, context| Ok(group.force_failover(context).map(|()| out.ok())?))
}

pub fn sentinel_flushconfig(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    with(s, args, |sentinel, _| {
        sentinel.own.is_changed = true;
        out.ok();
        Ok(())
    })
}

pub fn sentinel_is_master_down_by_addr(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    with(s, args, |sentinel, s| {
        let (port, epoch) = (integer(args[3])?, integer(args[4])?.max(0) as u64);
        let (groups, mut context) = sentinel.context(s);
        let group = groups.iter_mut().find(|group| {
            let address = &group.primary().address;
            address.host.as_bytes() == args[2] && i64::from(address.port) == port
        });
        out.array(3);
        out.flag(group.as_ref().is_some_and(|group| group.primary().is_down()));
        let vote = group.zip(Id::parse(args[5])).and_then(|(group, candidate)| {
            Some((group.vote(&mut context, candidate, epoch)?, group.vote_epoch))
        });
        out.bulk(vote.as_ref().map_or(b"*", |(leader, _)| &leader.0));
        out.integer(vote.map_or(0, |(_, epoch)| epoch as i64));
        Ok(())
    })
}
