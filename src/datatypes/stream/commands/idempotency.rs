//! The settings and records behind XADD's IDMP and IDMPAUTO.

use super::ids::id;
use crate::datatypes::prelude::*;
use crate::datatypes::stream::value::{Retention, Stream};
use crate::text::element::Text;

/// Creates a stream with the configured retention. A replay knows nothing of the configuration, so one
/// other than the default is spelt out.
pub fn create_stream(s: &mut impl Data, key: &[u8]) -> Outcome {
    let retention = if s.is_replaying() { Retention::default() } else { Retention::configured(s.limits()) };
    if s.keys().get_or_create::<Stream>(key)?.idempotency.set_retention(retention) {
        let [seconds, messages] = [retention.seconds, retention.messages].map(Text::from);
        s.propagate(&[b"XGROUP", b"CREATE", key, b"", b"0", b"MKSTREAM"]);
        s.propagate(&[b"XGROUP", b"DESTROY", key, b""]);
        s.propagate(&[b"XCFGSET", key, b"IDMP-DURATION", &seconds, b"IDMP-MAXSIZE", &messages]);
    }
    Ok(())
}

/// The time by which messages expire: none in a replay, whose log tells what was a duplicate.
pub fn expiry_clock(s: &mut impl Data) -> Option<i64> {
    (!s.is_replaying()).then(|| s.keys().now())
}

pub fn xcfgset(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let idempotency = &mut s.keys().get_mut::<Stream>(args[1])?.ok_or(Error::NO_SUCH_KEY)?.idempotency;
    let (mut options, mut seconds, mut messages) = (Options(&args[2..]), None, None);
    while let Some(option) = options.keyword() {
        let (setting, name, max, unit) = match &*option {
            b"idmp-duration" => (&mut seconds, "IDMP-DURATION", Retention::MAX.seconds, "seconds"),
            b"idmp-maxsize" => (&mut messages, "IDMP-MAXSIZE", Retention::MAX.messages, "entries"),
            _ => return Err(Error::SYNTAX),
        };
        let value = options.value()?;
        if setting.is_some() {
            return Err(Error::quoting("ERR ", name.as_bytes(), " specified multiple times"));
        }
        if !(1..=max).contains(setting.insert(integer(value)?)) {
            return Err(format!("ERR {name} must be between 1 and {max} {unit}").into());
        }
    }
    seconds.or(messages).ok_or("ERR At least one parameter must be specified")?;
    let old = idempotency.retention();
    let new =
        Retention { seconds: seconds.unwrap_or(old.seconds), messages: messages.unwrap_or(old.messages) };
    let has_changed = idempotency.set_retention(new);
    s.count_changes(has_changed.into());
    out.ok();
    Ok(())
}

pub fn xidmprecord(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (producer, message, id, now) = (args[2], args[3], id(args[4])?, expiry_clock(s));
    producer.first().ok_or("ERR producer ID must be non-empty")?;
    message.first().ok_or("ERR idempotent ID must be non-empty")?;
    let stream = s.keys().get_mut::<Stream>(args[1])?.ok_or(Error::NO_SUCH_KEY)?;
    stream.entries.get(id).ok_or("ERR No such message in stream")?;
    match now.and_then(|now| stream.idempotency.recall(producer, message, now)) {
        Some(known) if known == id => {}
        Some(_) => return Err("ERR IID already exists for this producer with a different stream ID".into()),
        None => {
            stream.idempotency.record(producer, message, id);
            s.count_changes(1);
        }
    }
    out.ok();
    Ok(())
}
