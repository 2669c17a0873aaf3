//! DUMP and RESTORE.

use super::expire_now;
use crate::datatypes::prelude::*;
use crate::keyspace::{Access, Entry};
use crate::rdb::{RdbError, payload};

pub fn dump(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    match s.keys().read(args[1]) {
        Some(entry) => {
            // What compresses well takes long and gives a short reply.
            crate::work::count(entry.memory(1) / 4);
            out.bulk(&payload::dump(entry.value()));
        }
        None => out.null(),
    }
    Ok(())
}

#[derive(Default)]
struct RestoreOptions {
    replace: bool,
    absolute: bool,
    idle_seconds: Option<i64>,
    frequency: Option<i64>,
}

fn parse_options(words: Args) -> Outcome<RestoreOptions> {
    let (mut parsed, mut options) = (RestoreOptions::default(), Options(words));
    while let Some(option) = options.keyword() {
        match &*option {
            b"replace" => parsed.replace = true,
            b"absttl" => parsed.absolute = true,
            b"idletime" if parsed.frequency.is_none() => {
                let seconds = Some(integer(options.value()?)?).filter(|seconds| *seconds >= 0);
                parsed.idle_seconds = Some(seconds.ok_or("ERR Invalid IDLETIME value, must be >= 0")?);
            }
            b"freq" if parsed.idle_seconds.is_none() => {
                let count = Some(integer(options.value()?)?).filter(|count| (0..=255).contains(count));
                parsed.frequency = Some(count.ok_or("ERR Invalid FREQ value, must be >= 0 and <= 255")?);
            }
            _ => return Err(Error::SYNTAX),
        }
    }
    Ok(parsed)
}

fn access_record(s: &mut impl Data, options: &RestoreOptions) -> u32 {
    let now = s.keys().now();
    match (s.keys().access.frequency, options.frequency, options.idle_seconds) {
        (Some(_), Some(count), _) => Access::counted(count as u32, now),
        (None, _, Some(seconds)) => Access::used_at(now - seconds.min(now / 1000) * 1000),
        _ => s.keys().access.initial(now),
    }
}

pub fn restore(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (key, options) = (args[1], parse_options(&args[4..])?);
    if s.keys().find(key).is_some() && !options.replace {
        return Err("BUSYKEY Target key name already exists.".into());
    }
    let time =
        Some(integer(args[2])?).filter(|time| *time >= 0).ok_or("ERR Invalid TTL value, must be >= 0")?;
    let (body, dialect) = payload::unseal(args[3]).ok_or("ERR DUMP payload version or checksum are wrong")?;
    let value = payload::restore(body, dialect, s.limits()).map_err(|error| match error {
        RdbError::NotRegistered(_) => format!("ERR {error}").into(),
        _ => Error::new("ERR Bad data format"),
    })?;
    let deadline =
        (time > 0).then(|| if options.absolute { time } else { time.wrapping_add(s.keys().time_of_write()) });
    if deadline.is_some_and(|deadline| s.keys().has_come(deadline)) {
        expire_now(s, key);
    } else {
        let mut entry = Entry::of_value(key, value, deadline);
        entry.set_access(access_record(s, &options));
        s.put_entry(entry);
    }
    out.ok();
    Ok(())
}

pub use restore as restore_asking;
