//! Commands on HyperLogLogs.

use crate::datatypes::hyperloglog::registers::{self as hll, Corrupt, REGISTERS, Registers, sparse};
use crate::datatypes::prelude::*;
use crate::keyspace::{Expiry, Keyspace};
use crate::text::element::Element;
use crate::types::limits::DEFAULT_SPARSE_LIMIT;
use crate::work;

impl From<Corrupt> for Error {
    fn from(_: Corrupt) -> Self {
        Self::new("INVALIDOBJ Corrupted HLL object detected")
    }
}

fn checked(value: Option<Element<'_>>) -> Outcome<Option<&[u8]>> {
    match value {
        None => Ok(None),
        Some(Element::Bytes(bytes)) if hll::is_valid(bytes) => Ok(Some(bytes)),
        _ => Err("WRONGTYPE Key is not a valid HyperLogLog string value.".into()),
    }
}

fn open<'a>(keys: &'a mut Keyspace, key: &[u8]) -> Outcome<&'a mut Vec<u8>> {
    Ok(keys.string_mut(key, &mut std::iter::once(0..usize::MAX))?)
}

type Edit<'a> = &'a mut dyn FnMut(&mut Vec<u8>, usize, &mut bool) -> Result<(), Corrupt>;

/// Gives `edit` the value, created if need be, and the size past which it must turn dense. `edit` sets
/// its flag if it changes anything. Returns whether the key was created or changed.
fn write(s: &mut impl Data, key: &[u8], edit: Edit) -> Outcome<bool> {
    let mut changed = checked(s.keys().check_string(key)?)?.is_none();
    if changed {
        s.keys().set_string(key, &hll::empty(), Expiry::Never);
    }
    let limit = if s.is_replaying() { DEFAULT_SPARSE_LIMIT } else { s.limits().hll_sparse_max_bytes };
    let wants_effects = s.wants_effects();
    let bytes = open(s.keys(), key)?;
    let repeats = limit == DEFAULT_SPARSE_LIMIT || !hll::is_sparse(bytes);
    if hll::is_sparse(bytes) {
        work::count(bytes.len() / 4);
    }
    let outcome = edit(bytes, saturated(limit), &mut changed);
    if changed && outcome.is_ok() {
        hll::mark_stale(bytes);
    }
    // A replay knows nothing of the limit, and must not fail. So then the effect is the value itself.
    let value = (changed && !(repeats && outcome.is_ok()) && wants_effects).then(|| bytes.clone());
    if let Some(value) = value {
        s.propagate(&[b"SET", key, &value, b"KEEPTTL"]);
    }
    if changed && outcome.is_ok() {
        s.changed(key, Event::String("pfadd"));
    }
    Ok(outcome.map(|()| changed)?)
}

pub fn pfadd(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let mut changes = 0;
    out.flag(write(s, args[1], &mut |bytes, limit, changed| {
        // A key that is new has changed already.
        changes = usize::from(*changed);
        for element in &args[2..] {
            changes += usize::from(hll::add(bytes, element, limit)?);
            *changed = changes > 0;
        }
        Ok(())
    })?);
    s.weigh(changes);
    Ok(())
}

/// Returns whether any of the keys is dense.
fn merge_all(s: &mut impl Data, keys: Args, registers: &mut Registers) -> Outcome<bool> {
    let mut any_dense = false;
    work::count(REGISTERS / 2);
    for key in keys {
        if let Some(bytes) = checked(s.keys().string(key)?)? {
            any_dense |= !hll::is_sparse(bytes);
            work::count(REGISTERS / 2);
            hll::merge_into(bytes, registers)?;
        }
    }
    Ok(any_dense)
}

fn count_one(s: &mut impl Data, key: &[u8]) -> Outcome<i64> {
    if checked(s.keys().string(key)?)?.is_none() {
        return Ok(0);
    }
    let bytes = open(s.keys(), key)?;
    if let Some(count) = hll::cached_count(bytes) {
        return Ok(count);
    }
    work::count(REGISTERS / 2);
    let count = hll::estimate(&hll::registers(bytes)?);
    hll::cache_count(bytes, count);
    s.touch(key);
    Ok(count)
}

pub fn pfcount(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    if let [_, key] = args {
        out.integer(count_one(s, key)?);
    } else {
        let mut registers = [0; REGISTERS];
        merge_all(s, &args[1..], &mut registers)?;
        out.integer(hll::estimate(&registers));
    }
    Ok(())
}

pub fn pfmerge(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let mut registers = [0; REGISTERS];
    let any_dense = merge_all(s, &args[1..], &mut registers)?;
    write(s, args[1], &mut |bytes, limit, changed| {
        *changed = true;
        if any_dense {
            hll::store_dense(bytes, &registers);
            return Ok(());
        }
        let mut used = registers.iter().enumerate().filter(|(_, value)| **value > 0);
        used.try_for_each(|(index, value)| {
            work::count(bytes.len() / 16);
            hll::raise(bytes, index, *value, limit).map(drop)
        })
    })?;
    out.ok();
    Ok(())
}

fn describe_runs(bytes: &[u8]) -> String {
    let describe = |(size, sparse::Run { value, len })| match (value, size) {
        (0, 1) => format!("z:{len}"),
        (0, _) => format!("Z:{len}"),
        _ => format!("v:{value},{len}"),
    };
    sparse::runs(bytes).map(describe).collect::<Vec<_>>().join(" ")
}

pub fn pfdebug(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (action, key) = (keyword(args[1]), args[2]);
    if *action == *b"simd" {
        // There is one implementation, so the switch changes nothing.
        out.status(if on_or_off(key).map_err(|_| "ERR Argument must be ON or OFF")? {
            "enabled"
        } else {
            "disabled"
        });
        return Ok(());
    }
    checked(s.keys().check_string(key)?)?.ok_or("ERR The specified key does not exist")?;
    let bytes = open(s.keys(), key)?;
    let is_sparse = hll::is_sparse(bytes);
    match &*action {
        b"encoding" => out.status(if is_sparse { "sparse" } else { "dense" }),
        b"decode" if is_sparse => out.text(&describe_runs(bytes)),
        b"decode" => return Err("ERR HLL encoding is not sparse".into()),
        b"todense" | b"getreg" => {
            hll::make_dense(bytes)?;
            if *action == *b"todense" {
                out.flag(is_sparse);
            } else {
                out.array(REGISTERS);
                hll::registers(bytes)?.into_iter().for_each(|register| out.integer(register.into()));
            }
            s.count_changes(u64::from(is_sparse));
        }
        _ => return Err(Error::quoting("ERR Unknown PFDEBUG subcommand '", args[1], "'")),
    }
    Ok(())
}

/// Checks that registers survive packing, that the encodings agree, and that counts are near the truth.
pub fn pfselftest(s: &mut impl Data, _: Args, out: &mut Reply) -> Outcome {
    /// Six times the standard error of 0.81%.
    const TOLERANCE_PERCENT: i64 = 5;
    let (mut sparse, mut dense) = (hll::empty(), hll::empty());
    let (_, random) = s.keys_and_random();
    let registers = std::array::from_fn(|_| random.u8(..64));
    hll::store_dense(&mut dense, &registers);
    if hll::registers(&dense)? != registers {
        return Err("ERR TESTFAILED registers changed in packing".into());
    }
    hll::store_dense(&mut dense, &[0; REGISTERS]);
    let seed = random.i64(..);
    for added in 1..=100_000i64 {
        for bytes in [&mut sparse, &mut dense] {
            work::count(work::PER_ENTRY);
            hll::add(bytes, &(added ^ seed).to_le_bytes(), DEFAULT_SPARSE_LIMIT as usize)?;
        }
        if added != 10i64.pow(added.ilog10()) {
            continue;
        }
        let registers = hll::registers(&dense)?;
        if hll::registers(&sparse)? != registers {
            return Err("ERR TESTFAILED dense/sparse disagree".into());
        }
        if (hll::estimate(&registers) - added).abs() > 2 + added * TOLERANCE_PERCENT / 100 {
            return Err("ERR TESTFAILED Too big error".into());
        }
    }
    out.ok();
    Ok(())
}
