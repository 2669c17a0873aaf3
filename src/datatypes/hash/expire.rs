//! Setting and reading the deadlines of fields, and the commands that get or set fields along with that.

use super::field_list::{Access, Condition, bare_fields, conditional_fields, field_deadline};
use super::values::{Names, report_removal};
use crate::datatypes::generic::TimeUnit;
use crate::datatypes::prelude::*;
use crate::keyspace::Fields;
use crate::text::element::Text;
use crate::types::hash::Hash;

const NO_FIELD: i64 = -2;
const NO_DEADLINE: i64 = -1;
const REFUSED: i64 = 0;
const DONE: i64 = 1;
const DELETED: i64 = 2;

#[derive(Clone, Copy)]
enum Change {
    ExpireAt(i64),
    Persist,
    Delete,
}

impl Change {
    /// A deadline that has come already deletes its field.
    fn expiring(s: &mut impl Data, deadline: i64) -> Self {
        if s.keys().has_come(deadline) { Self::Delete } else { Self::ExpireAt(deadline.max(1)) }
    }

    /// Returns the field's code in the reply of HEXPIRE or HPERSIST.
    fn apply(self, hash: &mut Hash, field: &[u8], allowed: &dyn Fn(Option<i64>) -> bool) -> i64 {
        match (self, hash.deadline(field)) {
            (_, None) => return NO_FIELD,
            (Self::Persist, Some(None)) => return NO_DEADLINE,
            (_, Some(old)) if !allowed(old) => return REFUSED,
            (Self::Persist, _) => hash.make_expiring().set_deadline(field, None),
            (Self::ExpireAt(at), _) => hash.make_expiring().set_deadline(field, Some(at)),
            (Self::Delete, _) => {
                hash.remove(field);
                return DELETED;
            }
        }
        DONE
    }

    /// Reports the change of these fields, with an effect that needs neither a clock nor a condition.
    fn report(self, s: &mut impl Data, key: &[u8], fields: Args, emptied: bool) {
        if fields.is_empty() {
            return;
        }
        let count = Text::from(fields.len() as i64);
        let mut effect = |lead: &[&[u8]]| s.propagate(&[lead, fields].concat());
        let event = match self {
            Self::ExpireAt(at) => {
                effect(&[b"HPEXPIREAT", key, &Text::from(at), b"FIELDS", &count]);
                "hexpire"
            }
            Self::Persist => {
                effect(&[b"HPERSIST", key, b"FIELDS", &count]);
                "hpersist"
            }
            Self::Delete => {
                effect(&[b"HDEL", key]);
                return report_removal(s, key, fields, emptied);
            }
        };
        s.changed_fields(key, event, Fields::listed(fields));
    }
}

/// What a command does to each of its fields, and what it replies for each.
struct Plan<'a> {
    change: Change,
    allowed: &'a dyn Fn(Option<i64>) -> bool,
    /// Whether the hash takes the encoding that has deadlines even if none is set, as it does in Redis.
    converts: bool,
    /// The reply is the values that the fields had, and not their codes.
    gives_values: bool,
}

impl Plan<'_> {
    fn run(self, s: &mut impl Data, key: &[u8], fields: Args, out: &mut Reply) -> Outcome {
        let mut changed = Names::new();
        out.array(fields.len());
        let emptied = s.keys().edit_hash(key, false, Fields::listed(fields), |hash| {
            if self.converts {
                hash.make_expiring();
            }
            for field in fields {
                if self.gives_values {
                    out.element_or_null(hash.get(field));
                }
                let code = self.change.apply(hash, field, self.allowed);
                changed.extend((code >= DONE).then_some(*field));
                if !self.gives_values {
                    out.integer(code);
                }
            }
            hash.is_empty()
        })?;
        s.weigh(changed.len());
        match emptied {
            Some(emptied) => self.change.report(s, key, &changed, emptied),
            None if self.gives_values => fields.iter().for_each(|_| out.null()),
            None => fields.iter().for_each(|_| out.integer(NO_FIELD)),
        }
        Ok(())
    }
}

fn set_deadlines(s: &mut impl Data, args: Args, out: &mut Reply, unit: TimeUnit, name: &str) -> Outcome {
    s.keys().check::<Hash>(args[1])?;
    let deadline = field_deadline(s, unit, args[2], name)?;
    let (condition, fields) = conditional_fields(&args[3..])?;
    let (change, allowed) =
        (Change::expiring(s, deadline), &|old| Condition::allows(condition, old, deadline));
    Plan { change, allowed, converts: true, gives_values: false }.run(s, args[1], fields, out)
}

pub fn hexpire(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    set_deadlines(s, args, out, TimeUnit::SECONDS, "hexpire")
}

pub fn hpexpire(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    set_deadlines(s, args, out, TimeUnit::MILLISECONDS, "hpexpire")
}

pub fn hexpireat(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    set_deadlines(s, args, out, TimeUnit::UNIX_SECONDS, "hexpireat")
}

pub fn hpexpireat(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    set_deadlines(s, args, out, TimeUnit::UNIX_MILLISECONDS, "hpexpireat")
}

pub fn hpersist(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    s.keys().check::<Hash>(args[1])?;
    let plan = Plan { change: Change::Persist, allowed: &|_| true, converts: false, gives_values: false };
    plan.run(s, args[1], bare_fields(args)?, out)
}

pub fn hgetdel(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    s.keys().check::<Hash>(args[1])?;
    let plan = Plan { change: Change::Delete, allowed: &|_| true, converts: false, gives_values: true };
    plan.run(s, args[1], bare_fields(args)?, out)
}

pub fn hgetex(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    s.keys().check::<Hash>(args[1])?;
    let Access { fields, deadline, flag: persist, .. } = Access::parse(s, args, false)?;
    let change = deadline.map_or(Change::Persist, |deadline| Change::expiring(s, deadline));
    let changes = persist || deadline.is_some();
    Plan { change, allowed: &|_| changes, converts: changes, gives_values: true }.run(s, args[1], fields, out)
}

pub fn hsetex<S: Data>(s: &mut S, args: Args, out: &mut Reply) -> Outcome {
    let Access { fields: words, tail, deadline, flag: keep, must_exist } = Access::parse(s, args, true)?;
    let (key, fields) = (args[1], Fields::paired(words));
    let hash = s.keys().check::<Hash>(key)?;
    let exists = |field| hash.is_some_and(|hash| hash.get(field).is_some());
    let allowed = must_exist.is_none_or(|wanted| fields.iter().all(|field| exists(field) == wanted));
    out.flag(allowed);
    if !allowed {
        return Ok(());
    }
    let change = deadline.map(|deadline| Change::expiring(s, deadline));
    let (keys, limits) = s.keys_and_limits();
    let emptied = keys.edit_hash(key, true, fields, |hash| {
        let pairs = words.as_chunks().0;
        hash.expect_words(tail, limits);
        if change.is_some() {
            hash.make_expiring();
        }
        let store = if keep || change.is_some() { Hash::update } else { Hash::insert };
        for [field, value] in pairs {
            store(hash, field, value, limits);
            if let Some(change) = change {
                change.apply(hash, field, &|_| true);
            }
        }
        hash.is_empty()
    })?;
    s.weigh(words.len() / 2);
    s.changed_fields(key, "hset", fields);
    let count = Text::from(words.len() as i64 / 2);
    let effect = |s: &mut S, lifetime: Args| {
        s.propagate(&[&[b"HSETEX", key], lifetime, &[b"FIELDS", &count], words].concat());
    };
    match change {
        Some(Change::ExpireAt(at)) => {
            s.changed_fields(key, "hexpire", fields);
            effect(s, &[b"PXAT", &Text::from(at)]);
        }
        Some(change) => change.report(s, key, &fields.iter().collect::<Names>(), emptied == Some(true)),
        None => effect(s, if keep { &[b"KEEPTTL"] } else { &[] }),
    }
    Ok(())
}

fn get_deadlines(s: &mut impl Data, args: Args, out: &mut Reply, unit: TimeUnit) -> Outcome {
    let (now, origin) = (s.keys().now(), unit.origin(s));
    let (hash, fields) = (s.keys().get::<Hash>(args[1])?, bare_fields(args)?);
    out.array(fields.len());
    for field in fields {
        out.integer(match hash.and_then(|hash| hash.deadline(field)) {
            Some(None) => NO_DEADLINE,
            Some(Some(at)) if at > now => (at - origin + unit.milliseconds - 1) / unit.milliseconds,
            _ => NO_FIELD,
        });
    }
    Ok(())
}

pub fn httl(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    get_deadlines(s, args, out, TimeUnit::SECONDS)
}

pub fn hpttl(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    get_deadlines(s, args, out, TimeUnit::MILLISECONDS)
}

pub fn hexpiretime(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    get_deadlines(s, args, out, TimeUnit::UNIX_SECONDS)
}

pub fn hpexpiretime(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    get_deadlines(s, args, out, TimeUnit::UNIX_MILLISECONDS)
}
