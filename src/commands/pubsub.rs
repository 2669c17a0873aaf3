//! Subscribing and publishing.

use crate::server::prelude::*;
use crate::server::{ServerEvent, Topic};
pub use crate::table::write_help as pubsub_help;
use crate::types::glob;

/// Tells a connection of a change to its subscriptions, and how many of that sort it now has.
fn confirm(s: &mut Server, out: &mut Reply, topic: Topic, change: &str, name: Option<&[u8]>) {
    let [channels, patterns, shards] = s.client().subscriptions.each_ref().map(|names| names.len());
    out.push(3);
    out.text(&[["", "p", "s"][topic as usize], change].concat());
    match name {
        Some(name) => out.bulk(name),
        None => out.null(),
    }
    out.count(if topic == Topic::Shard { shards } else { channels + patterns });
}

fn join(s: &mut Server, args: Args, out: &mut Reply, topic: Topic) -> Outcome {
    if topic == Topic::Shard && !s.may_block() {
        return Err("ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client".into());
    }
    for name in &args[1..] {
        s.pubsub.subscribe(&mut s.clients, s.current, topic, name);
        confirm(s, out, topic, "subscribe", Some(name));
    }
    s.notify_protocols(ServerEvent::Subscribed);
    Ok(())
}

/// With no names, leaves all.
fn leave(s: &mut Server, args: Args, out: &mut Reply, topic: Topic) -> Outcome {
    let all = if args.len() == 1 { s.client().subscribed_to(topic) } else { Vec::new() };
    for name in args[1..].iter().copied().chain(all.iter().map(|name| name.key())) {
        s.pubsub.unsubscribe(&mut s.clients, s.current, topic, name);
        confirm(s, out, topic, "unsubscribe", Some(name));
    }
    if args.len() == 1 && all.is_empty() {
        confirm(s, out, topic, "unsubscribe", None);
    }
    Ok(())
}

pub fn subscribe(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    join(s, args, out, Topic::Channel)
}

pub fn psubscribe(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    join(s, args, out, Topic::Pattern)
}

pub fn ssubscribe(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    join(s, args, out, Topic::Shard)
}

pub fn unsubscribe(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    leave(s, args, out, Topic::Channel)
}

pub fn punsubscribe(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    leave(s, args, out, Topic::Pattern)
}

pub fn sunsubscribe(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    leave(s, args, out, Topic::Shard)
}

pub fn publish(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    out.count(s.publish_everywhere(Topic::Channel, args)?);
    Ok(())
}

pub fn spublish(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    out.count(s.publish_everywhere(Topic::Shard, args)?);
    Ok(())
}

fn list(s: &mut Server, args: Args, out: &mut Reply, topic: Topic) -> Outcome {
    if args.len() > 3 {
        return Err(Error::subcommand_syntax(args));
    }
    let mut names = s.pubsub.subscribers[topic as usize].names();
    names.retain(|name| args.get(2).is_none_or(|pattern| glob::matches(pattern, name, false)));
    out.array(names.len());
    names.iter().for_each(|name| out.bulk(name));
    Ok(())
}

pub fn pubsub_channels(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    list(s, args, out, Topic::Channel)
}

pub fn pubsub_shardchannels(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    list(s, args, out, Topic::Shard)
}

fn count(s: &mut Server, args: Args, out: &mut Reply, topic: Topic) -> Outcome {
    out.array(2 * args[2..].len());
    for name in &args[2..] {
        out.bulk(name);
        out.count(s.pubsub.subscribers[topic as usize].parties(name).count());
    }
    Ok(())
}

pub fn pubsub_numsub(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    count(s, args, out, Topic::Channel)
}

pub fn pubsub_shardnumsub(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    count(s, args, out, Topic::Shard)
}

pub fn pubsub_numpat(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    out.count(s.pubsub.subscribers[Topic::Pattern as usize].0.len());
    Ok(())
}
