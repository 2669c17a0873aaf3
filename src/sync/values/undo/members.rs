//! Undoing writes to some members of a hash, a set or a sorted set.

use crate::datatypes::collection::end_range;
use crate::datatypes::sorted_set::{By, Interval};
use crate::resp::args::saturated;
use crate::resp::{Answer, Args, write_command};
use crate::sync::values::Tail;
use crate::table::Inverse;
use crate::text::element::{Element, Text, parse_integer};
use crate::text::float::format_double;
use crate::types::list::End;
use crate::types::sorted_set::SortedSet;
use crate::types::value::Value;

/// Commands that put these members back as they are. It does no harm if some of the words are options.
pub fn named(key: &[u8], value: &Value, names: &mut dyn Iterator<Item = &[u8]>) -> Option<Vec<u8>> {
    let [add, remove] = match value {
        Value::Hash(_) => [b"HSET", b"HDEL"],
        Value::Set(_) => [b"SADD", b"SREM"],
        Value::SortedSet(_) => [b"ZADD", b"ZREM"],
        _ => return None,
    };
    let (mut out, mut present, mut absent) =
        (Vec::with_capacity(key.len() + 96), Tail::default(), Tail::default());
    for name in names {
        match value {
            Value::Hash(hash) => {
                let field = match hash.expiring() {
                    Some(hash) => hash.stored_field(name).map(|field| (field.value, field.deadline)),
                    None => hash.get(name).map(|value| (value, None)),
                };
                match field {
                    Some((value, Some(deadline))) => {
                        let (at, value) = (Text::from(deadline), value.text());
                        write_command(
                            &mut out,
                            &[b"HSETEX", key, b"PXAT", &at, b"FIELDS", b"1", name, &value],
                        );
                    }
                    Some((value, None)) => {
                        present.push(name);
                        present.push(&value.text());
                    }
                    None => absent.push(name),
                }
            }
            Value::Set(set) if set.contains(Element::Bytes(name)) => present.push(name),
            Value::SortedSet(set) if let Some(score) = set.score(name) => {
                present.push(&format_double(score));
                present.push(name);
            }
            _ => absent.push(name),
        }
    }
    // In this order the key is never empty, and so keeps its deadline.
    present.write_if_any(&mut out, &[add, key]);
    absent.write_if_any(&mut out, &[remove, key]);
    Some(out)
}

/// The command that puts back the members that a pop or the removal of a range may take.
pub fn ranked(key: &[u8], set: &SortedSet, inverse: Inverse, args: Args) -> Option<Vec<u8>> {
    let within = |by| Interval::parse(by, args[2], args[3]).map_or(0..0, |it| it.ranks(set, false));
    let ranges = match inverse {
        Inverse::RankRange => [within(By::Rank), 0..0],
        Inverse::ScoreRange => [within(By::Score), 0..0],
        Inverse::NameRange => [within(By::Name), 0..0],
        _ => {
            let count = args[2..].last().and_then(|word| parse_integer(word)).map_or(1, saturated).max(1);
            (count <= set.len() / 2).then_some(())?;
            [End::Front, End::Back].map(|end| end_range(end, count, set.len()))
        }
    };
    let (mut out, mut members) = (Vec::new(), Tail::default());
    for ranks in ranges {
        for scored in set.range(ranks) {
            members.push(&format_double(scored.score()));
            members.push(&scored.member.text());
        }
    }
    members.write_if_any(&mut out, &[b"ZADD", key]);
    Some(out)
}

/// `reply` is one member of a set, or several after a header.
pub fn write_replied(out: &mut Vec<u8>, key: &[u8], mut reply: &[u8]) {
    if !reply.starts_with(b"$") {
        reply = reply.splitn(2, |byte| *byte == b'\n').nth(1).unwrap_or_default();
    }
    let mut members = Tail::default();
    while let Ok(Answer::Text(member)) = Answer::take(&mut reply) {
        members.push(&member);
    }
    members.write_if_any(out, &[b"SADD", key]);
}
