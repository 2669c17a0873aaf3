//! How a value is stored.

pub use crate::commands::help::write_help as object_help;
use crate::commands::prelude::*;

pub fn object_encoding(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    match s.keys.peek(args[2]) {
        Some(entry) => out.text(entry.value().encoding()),
        None => out.null(),
    }
    Ok(())
}

pub fn object_refcount(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    match s.keys.peek(args[2]) {
        // No two keys share a value.
        Some(_) => out.integer(1),
        None => out.null(),
    }
    Ok(())
}

pub fn object_idletime(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    match s.keys.peek(args[2]).map(|entry| entry.access()) {
        Some(access) => out.integer(s.keys.idle_seconds(access).into()),
        None => out.null(),
    }
    Ok(())
}

pub fn object_freq(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    if s.keys.peek(args[2]).is_some() {
        return Err(
            "ERR An LFU maxmemory policy is not selected, access frequency not tracked. Please note that \
            when switching between policies at runtime LRU and LFU data will take some time to adjust."
                .into(),
        );
    }
    out.null();
    Ok(())
}
