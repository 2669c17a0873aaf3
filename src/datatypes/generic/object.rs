//! How a value is stored.

use crate::datatypes::prelude::*;
use crate::keyspace::Access;
pub use crate::table::write_help as object_help;

pub fn object_encoding(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    match s.keys().inspect(args[2]) {
        Some(entry) => out.text(entry.encoding()),
        None => out.null(),
    }
    Ok(())
}

pub fn object_refcount(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    match s.keys().inspect(args[2]) {
        // No two keys share a value.
        Some(_) => out.integer(1),
        None => out.null(),
    }
    Ok(())
}

/// A key's record of use is either a time or a frequency, as the eviction policy needs.
fn usage(s: &mut impl Data, key: &[u8], out: &mut Reply, frequency: bool) -> Outcome {
    const SWITCHING: &[u8] =
        b" not tracked. Please note that when switching between policies at runtime LRU \
        and LFU data will take some time to adjust.";
    let now = s.keys().now();
    match (s.keys().inspect(key).map(|entry| entry.access()), frequency, s.keys().access.frequency.is_some())
    {
        (None, ..) => out.null(),
        (Some(record), true, true) => out.integer(s.keys().access.count(record, now).into()),
        (Some(record), false, false) => out.integer(Access::idle_seconds(record, now).into()),
        (_, true, false) => {
            return Err(Error::join(&[
                b"ERR An LFU maxmemory policy is not selected, access frequency",
                SWITCHING,
            ]));
        }
        (_, false, true) => {
            return Err(Error::join(&[b"ERR An LFU maxmemory policy is selected, idle time", SWITCHING]));
        }
    }
    Ok(())
}

pub fn object_idletime(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    usage(s, args[2], out, false)
}

pub fn object_freq(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    usage(s, args[2], out, true)
}
