//! Finding the keys among a command's words.

use smallvec::SmallVec;

use super::{BeginSearch, Command, FindKeys, KeyFlags, KeySpec};
use crate::resp::args::{Args, is, keyword};
use crate::text::element::parse_integer;

#[derive(Clone, Copy)]
pub struct KeyUse {
    /// The key's place among the words.
    pub index: usize,
    pub flags: KeyFlags,
}

pub type KeyUses = SmallVec<[KeyUse; 4]>;

/// The keys that a command would use, shard channels aside. `None` if its words are malformed.
pub fn of(command: &Command, args: Args) -> Option<KeyUses> {
    if command.name == "migrate" {
        return migrated_keys(args);
    }
    let mut keys = KeyUses::new();
    for spec in command.key_specs.iter().filter(|spec| !spec.flags.contains(KeyFlags::NOT_KEY)) {
        let flags = if spec.flags.contains(KeyFlags::VARIABLE_FLAGS) {
            actual_flags(command, args)
        } else {
            spec.flags
        };
        keys.extend(places(spec, args, parse_integer)?.into_iter().map(|index| KeyUse { index, flags }));
    }
    Some(keys)
}

/// The words that decide which node of a cluster serves a command: its keys, or its shard channels.
pub fn routed_by<'a>(command: &Command, args: Args<'a>) -> SmallVec<[&'a [u8]; 4]> {
    match command.key_specs {
        [spec] if spec.flags.contains(KeyFlags::NOT_KEY) => {
            places(spec, args, parse_integer).into_iter().flatten().map(|index| args[index]).collect()
        }
        _ => of(command, args).into_iter().flatten().map(|key| args[key.index]).collect(),
    }
}

/// What COMMAND GETKEYS falls back on: a count is its leading digits, cut to 32 bits as by C's `atoi`, a
/// destination comes last, and there are no flags. Redis has no such fallback for MSETEX.
pub fn by_loose_count(command: &Command, args: Args) -> Option<KeyUses> {
    if command.name == "msetex" {
        return None;
    }
    let leading_digits = |word: &[u8]| {
        let word = word.trim_ascii_start();
        let sign = usize::from(matches!(word, [b'+' | b'-', ..]));
        let digits = word[sign..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let count: i64 = str::from_utf8(&word[..sign + digits]).ok()?.parse().ok()?;
        Some(i64::from(count as i32))
    };
    let mut keys = KeyUses::new();
    for spec in command.key_specs.iter().rev() {
        let places = places(spec, args, leading_digits)?;
        keys.extend(places.into_iter().map(|index| KeyUse { index, flags: KeyFlags::empty() }));
    }
    Some(keys)
}

/// For the commands whose options decide what they do with their key.
fn actual_flags(command: &Command, args: Args) -> KeyFlags {
    const CONDITIONS: [&str; 4] = ["ifeq", "ifne", "ifdeq", "ifdne"];
    let has = |options: &[&str]| args[2..].iter().any(|word| options.iter().any(|option| is(word, option)));
    match command.name {
        "set" if args[3..].iter().any(|word| is(word, "get")) => {
            KeyFlags::RW | KeyFlags::ACCESS | KeyFlags::UPDATE
        }
        "set" if args[3..].iter().any(|word| CONDITIONS.iter().any(|it| is(word, it))) => {
            KeyFlags::RW | KeyFlags::UPDATE
        }
        "set" => KeyFlags::OW | KeyFlags::UPDATE,
        "bitfield" if only_gets_fields(&args[2..]) => KeyFlags::RO | KeyFlags::ACCESS,
        "delex" if has(&CONDITIONS) => KeyFlags::RW | KeyFlags::DELETE,
        "delex" => KeyFlags::RM | KeyFlags::DELETE,
        _ => KeyFlags::RW | KeyFlags::ACCESS | KeyFlags::UPDATE,
    }
}

/// A malformed BITFIELD counts as a write.
fn only_gets_fields(mut words: Args) -> bool {
    loop {
        words = match words {
            [] => return true,
            [operation, _, _, rest @ ..] if is(operation, "get") => rest,
            [operation, _, rest @ ..] if is(operation, "overflow") => rest,
            _ => return false,
        };
    }
}

fn places(spec: &KeySpec, args: Args, parse_count: fn(&[u8]) -> Option<i64>) -> Option<SmallVec<[usize; 4]>> {
    let start = match spec.begin {
        BeginSearch::Index(index) => usize::from(index),
        BeginSearch::Keyword { keyword, start_from } => {
            let is_it = |index: &usize| is(args[*index], keyword);
            let distance = usize::from(start_from.unsigned_abs());
            let found = match start_from {
                0.. => find_option(args, keyword, distance, spec.flags.contains(KeyFlags::OW)),
                _ => (1..=args.len().saturating_sub(distance)).rfind(is_it),
            };
            let Some(index) = found else { return Some(SmallVec::new()) };
            index + 1
        }
        BeginSearch::Unknown if spec.flags.contains(KeyFlags::OW) => return Some(sort_destination(args)),
        BeginSearch::Unknown => return Some(SmallVec::new()),
    };
    let (first, count, step) = match spec.find {
        FindKeys::Range { last_key: last @ 0.., step, .. } => {
            (start, last as usize / usize::from(step) + 1, step)
        }
        // PFMERGE needs no sources.
        FindKeys::Range { .. } if start == args.len() => return Some(SmallVec::new()),
        FindKeys::Range { last_key, step, limit } => {
            let words = args.len().checked_sub(start)? / usize::from(limit.max(1));
            let words = (words + 1).checked_sub(last_key.unsigned_abs().into()).filter(|words| *words > 0)?;
            (start, words.div_ceil(step.into()), step)
        }
        FindKeys::KeyNum { count_index, first_key, step } => {
            let count = parse_count(args.get(start + usize::from(count_index))?)?;
            (start + usize::from(first_key), usize::try_from(count).ok().filter(|count| *count > 0)?, step)
        }
        FindKeys::Unknown => return Some(SmallVec::new()),
    };
    let places: SmallVec<_> = (first..args.len()).step_by(step.into()).take(count).collect();
    (places.len() == count).then_some(places)
}

/// Finds an option where its handler does. A destination or a group may be named like one, and the last STORE counts.
fn find_option(args: Args, option: &str, first: usize, is_destination: bool) -> Option<usize> {
    let (mut index, mut found) = (if is_destination { first } else { 1 }, None);
    while index + 1 < args.len() && (is_destination || found.is_none()) {
        if index >= first && is(args[index], option) {
            found = Some(index);
        }
        index += match &*keyword(args[index]) {
            b"store" | b"storedist" => 2,
            b"group" => 3,
            _ => 1,
        };
    }
    found
}

/// A password may be the word KEYS, and the usual key is empty where that option is given.
fn migrated_keys(args: Args) -> Option<KeyUses> {
    let mut index = 6;
    while index < args.len() && !is(args[index], "keys") {
        index += 1 + usize::from(is(args[index], "auth")) + 2 * usize::from(is(args[index], "auth2"));
    }
    let places = if index >= args.len() {
        3..4
    } else {
        Some(index + 1..args.len()).filter(|_| args[3].is_empty())?
    };
    let flags = KeyFlags::RW | KeyFlags::ACCESS | KeyFlags::DELETE;
    Some(places.map(|index| KeyUse { index, flags }).collect())
}

/// The last STORE of a SORT.
fn sort_destination(args: Args) -> SmallVec<[usize; 4]> {
    let (mut index, mut destination) = (2, None);
    while index + 1 < args.len() {
        index += match &*keyword(args[index]) {
            b"limit" => 3,
            b"get" | b"by" => 2,
            b"store" => {
                destination = Some(index + 1);
                2
            }
            _ => 1,
        };
    }
    destination.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_keyword_leads_to_the_keys_that_the_handler_uses() {
        for (line, expected) in [
            ("georadius k 1 2 9 km store a store b", "k b"),
            ("georadius k 1 2 9 km store store asc", "k store"),
            ("georadius k 1 2 9 km storedist store storedist b", "k b"),
            ("georadiusbymember k store 9 km store a", "k a"),
            ("xread streams streams b 0 0", "streams b"),
            ("xreadgroup count 1 noack group streams c streams k >", "k"),
            ("xreadgroup group g streams streams group >", "group"),
        ] {
            let args: Vec<_> = line.split(' ').map(str::as_bytes).collect();
            let keys = of(crate::table::find(args[0]).unwrap(), &args).unwrap();
            let names: Vec<_> = keys.iter().map(|key| args[key.index]).collect();
            assert_eq!(names.join(&b' '), expected.as_bytes(), "{line}");
        }
    }
}
