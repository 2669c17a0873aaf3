//! Setting and reading deadlines.

use crate::datatypes::prelude::*;
use crate::text::element::Text;

/// How a command spells a moment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct TimeUnit {
    pub milliseconds: i64,
    from_now: bool,
}

impl TimeUnit {
    pub const SECONDS: Self = Self { milliseconds: 1000, from_now: true };
    pub const MILLISECONDS: Self = Self { milliseconds: 1, from_now: true };
    pub const UNIX_SECONDS: Self = Self { milliseconds: 1000, from_now: false };
    pub const UNIX_MILLISECONDS: Self = Self { milliseconds: 1, from_now: false };

    pub fn from_option(option: &[u8]) -> Option<Self> {
        match option {
            b"ex" => Some(Self::SECONDS),
            b"px" => Some(Self::MILLISECONDS),
            b"exat" => Some(Self::UNIX_SECONDS),
            b"pxat" => Some(Self::UNIX_MILLISECONDS),
            _ => None,
        }
    }

    pub fn origin(self, s: &mut impl Data) -> i64 {
        if self.from_now { s.keys().now() } else { 0 }
    }

    /// In Unix milliseconds, unless that overflows.
    pub fn deadline(self, s: &mut impl Data, amount: i64) -> Option<i64> {
        let origin = if self.from_now { s.keys().time_of_write() } else { 0 };
        amount.checked_mul(self.milliseconds)?.checked_add(origin)
    }

    /// For commands that refuse zero and negative amounts.
    pub fn positive_deadline(self, s: &mut impl Data, amount: &[u8], name: &str) -> Outcome<i64> {
        let amount = integer(amount)?;
        self.deadline(s, amount).filter(|_| amount > 0).ok_or_else(|| invalid_time(name))
    }
}

pub fn invalid_time(name: &str) -> Error {
    Error::quoting("ERR invalid expire time in '", name.as_bytes(), "' command")
}

/// Deletes a key, with DEL as the effect.
pub fn expire_now(s: &mut impl Data, key: &[u8]) {
    if s.delete(key) {
        s.propagate(&[b"DEL", key]);
    }
}

/// Gives an existing key a deadline, or takes its deadline away. Returns whether anything changed.
pub fn apply_deadline(s: &mut impl Data, key: &[u8], deadline: Option<i64>) -> bool {
    match deadline {
        Some(deadline) if s.keys().has_come(deadline) => expire_now(s, key),
        Some(deadline) => {
            s.keys().set_deadline(key, Some(deadline));
            s.changed_without_waking(key, Event::Generic("expire"));
            s.propagate(&[b"PEXPIREAT", key, &Text::from(deadline)]);
        }
        None if s.keys().find(key).is_none_or(|entry| entry.deadline().is_none()) => return false,
        None => {
            s.keys().set_deadline(key, None);
            s.changed_without_waking(key, Event::Generic("persist"));
            s.propagate(&[b"PERSIST", key]);
        }
    }
    true
}

fn set_deadline(s: &mut impl Data, args: Args, out: &mut Reply, unit: TimeUnit, name: &str) -> Outcome {
    let [mut nx, mut xx, mut gt, mut lt] = [false; 4];
    for option in &args[3..] {
        match &*keyword(option) {
            b"nx" => nx = true,
            b"xx" => xx = true,
            b"gt" => gt = true,
            b"lt" => lt = true,
            _ => return Err(Error::quoting("ERR Unsupported option ", option, "")),
        }
    }
    if nx && (xx || gt || lt) {
        return Err("ERR NX and XX, GT or LT options at the same time are not compatible".into());
    }
    if gt && lt {
        return Err("ERR GT and LT options at the same time are not compatible".into());
    }
    let new = unit.deadline(s, integer(args[2])?).ok_or_else(|| invalid_time(name))?;
    let allowed = s.keys().find(args[1]).is_some_and(|entry| match entry.deadline() {
        None => !xx && !gt,
        Some(old) => !nx && (!gt || new > old) && (!lt || new < old),
    });
    out.flag(allowed && apply_deadline(s, args[1], Some(new)));
    Ok(())
}

pub fn expire(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    set_deadline(s, args, out, TimeUnit::SECONDS, "expire")
}

pub fn pexpire(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    set_deadline(s, args, out, TimeUnit::MILLISECONDS, "pexpire")
}

pub fn expireat(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    set_deadline(s, args, out, TimeUnit::UNIX_SECONDS, "expireat")
}

pub fn pexpireat(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    set_deadline(s, args, out, TimeUnit::UNIX_MILLISECONDS, "pexpireat")
}

pub fn persist(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    out.flag(apply_deadline(s, args[1], None));
    Ok(())
}

fn get_deadline(s: &mut impl Data, args: Args, out: &mut Reply, unit: TimeUnit) -> Outcome {
    out.integer(match s.keys().peek(args[1]).map(|entry| entry.deadline()) {
        None => -2,
        Some(None) => -1,
        Some(Some(deadline)) => {
            (deadline - unit.origin(s)).max(0).wrapping_add(unit.milliseconds / 2) / unit.milliseconds
        }
    });
    Ok(())
}

pub fn ttl(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    get_deadline(s, args, out, TimeUnit::SECONDS)
}

pub fn pttl(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    get_deadline(s, args, out, TimeUnit::MILLISECONDS)
}

pub fn expiretime(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    get_deadline(s, args, out, TimeUnit::UNIX_SECONDS)
}

pub fn pexpiretime(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    get_deadline(s, args, out, TimeUnit::UNIX_MILLISECONDS)
}
