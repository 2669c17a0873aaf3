//! Random members of hashes, sets and sorted sets.

use fastrand::Rng;

use super::collection::signed_count;
use super::members::{Layout, Member, Members, erase};
use super::prelude::*;
use crate::types::blob::Blob;
use crate::types::table::Table;
use crate::types::value::Kind;

/// The size of an empty bulk string.
const LEAST_REPLY_ITEM: u64 = 6;

/// `None` too while the table holds hidden members, which might be nearly all that a draw meets.
fn table_to_draw_from(members: &dyn Members) -> Option<&Table<Blob>> {
    members.table().filter(|table| table.len() == members.count())
}

/// Visits `count` different members, each as likely as any other. `count` must not exceed their number.
pub fn sample<'a>(
    members: &'a dyn Members,
    mut count: usize,
    random: &mut Rng,
    visit: &mut dyn FnMut(Member<'a>),
) {
    let mut remaining = members.count();
    // While two thirds are still unseen, few draws are repeats.
    if let Some(table) = table_to_draw_from(members).filter(|_| count <= remaining / 3) {
        let mut seen = Table::<Blob>::default();
        while let Some(blob) = table.random(random).filter(|_| seen.len() < count) {
            if seen.get(blob.key()).is_none() {
                seen.insert(blob.clone());
                visit(members.member_of(blob));
            }
        }
        return;
    }
    for member in members.all() {
        if count == 0 {
            return;
        }
        if random.usize(..remaining) < count {
            visit(member);
            count -= 1;
        }
        remaining -= 1;
    }
}

/// The arguments of HRANDFIELD, SRANDMEMBER and ZRANDMEMBER.
pub struct Draw {
    /// Negative if members may repeat.
    count: Option<i64>,
    layout: Layout,
}

impl Draw {
    /// `details` is the keyword that asks for values or scores.
    pub fn parse(args: Args, details: Option<&str>, out: &Reply) -> Outcome<Self> {
        let count = args.get(2).map(|count| signed_count(count)).transpose()?;
        let with_details = match args {
            [_, _, _, option] if details.is_some_and(|details| is(option, details)) => true,
            [_, _, _, _, ..] => return Err(Error::SYNTAX),
            _ => false,
        };
        if with_details && count.is_some_and(|count| count.abs() > i64::MAX / 2) {
            return Err("ERR value is out of range".into());
        }
        Ok(Self { count, layout: Layout::new(with_details, out) })
    }

    pub fn reply<T: Kind + Members>(&self, s: &mut impl Data, key: &[u8], out: &mut Reply) -> Outcome {
        let max_len = s.max_string_len();
        let (keys, random) = s.keys_and_random();
        self.reply_from(erase(keys.get::<T>(key)?), random, max_len, out)
    }

    fn reply_from(
        &self,
        members: Option<&dyn Members>,
        random: &mut Rng,
        max_size: u64,
        out: &mut Reply,
    ) -> Outcome {
        match (members, self.count) {
            (None, None) => out.null(),
            (None, Some(_)) => out.array(0),
            (Some(members), None) => sample_one(members, random, out),
            (Some(members), Some(count @ 0..)) => {
                let count = saturated(count).min(members.count());
                self.layout.begin(count, out);
                sample(members, count, random, &mut |member| self.layout.write(member, out));
            }
            (Some(members), Some(count)) => {
                self.repeat(members, count.unsigned_abs(), random, max_size, out)?
            }
        }
        Ok(())
    }

    fn repeat(
        &self,
        members: &dyn Members,
        count: u64,
        random: &mut Rng,
        max_size: u64,
        out: &mut Reply,
    ) -> Outcome {
        let table = table_to_draw_from(members);
        let listed: Vec<_> = if table.is_none() { members.all().collect() } else { Vec::new() };
        write_repeated(count, max_size, out, &|count, out| self.layout.begin(count, out), &mut |item| {
            let drawn = table.and_then(|table| table.random(random)).map(|blob| members.member_of(blob));
            self.layout.write(drawn.unwrap_or_else(|| listed[random.usize(..listed.len())]), item);
        })
    }
}

/// Draws that may repeat. It is the one reply whose size the data does not bound, so `max_size` does.
pub fn write_repeated(
    count: u64,
    max_size: u64,
    out: &mut Reply,
    begin: &dyn Fn(usize, &mut Reply),
    draw: &mut dyn FnMut(&mut Reply),
) -> Outcome {
    const TOO_LARGE: Error = Error::new("ERR the reply would be larger than proto-max-bulk-len");
    let (start, max_size) = (out.bytes.len(), max_size.min(i32::MAX as u64));
    if count > max_size / LEAST_REPLY_ITEM {
        return Err(TOO_LARGE);
    }
    let mut item = Reply::new(out.protocol);
    begin(count as usize, out);
    for _ in 0..count {
        draw(&mut item);
        if (out.bytes.len() - start + item.bytes.len()) as u64 > max_size {
            return Err(TOO_LARGE);
        }
        out.bytes.try_reserve(item.bytes.len())?;
        out.bytes.append(&mut item.bytes);
    }
    Ok(())
}

fn sample_one(members: &dyn Members, random: &mut Rng, out: &mut Reply) {
    let member = match table_to_draw_from(members) {
        Some(table) => table.random(random).map(|blob| members.member_of(blob)),
        None => members.all().nth(random.usize(..members.count())),
    };
    out.element_or_null(member.map(Member::name));
}
