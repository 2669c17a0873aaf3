//! Writes and reads a stream. Each type code holds all that the one before it does, and more.

use std::mem::take;

use super::value::{Consumer, Group, History, Id, Name, Node, Pending, PendingList, Retention, Stream};
use crate::rdb::codes::{
    STREAM, STREAM_WITH_ACTIVITY, STREAM_WITH_COUNTS, STREAM_WITH_PRODUCERS, STREAM_WITH_RELEASES,
};
use crate::rdb::{Input, RdbError, Stop, ValueLoader, write_bytes, write_length, write_number};
use crate::types::limits::Limits;
use crate::types::listpack::Listpack;
use crate::types::output::Output;
use crate::types::value::Value;

/// The first code from which loading, with what it assumes, gives this very stream.
fn oldest_code(stream: &Stream) -> u8 {
    let (history, groups) = (History::of(stream), || stream.groups.values());
    if groups().any(|group| group.pending.count_of(None) > 0) {
        STREAM_WITH_RELEASES
    } else if !stream.idempotency.is_unused() {
        STREAM_WITH_PRODUCERS
    } else if groups().any(|group| group.consumers.values().any(|it| it.active != it.seen)) {
        STREAM_WITH_ACTIVITY
    } else if stream.max_deleted_id != Id::MIN
        // Redis makes up a first ID for an empty stream that comes without one.
        || stream.entries.is_empty()
        || stream.entries_added != stream.entries.len() as i64
        || groups().any(|group| group.entries_read != history.entries_through(group.last_delivered))
    {
        STREAM_WITH_COUNTS
    } else {
        STREAM
    }
}

fn write_id(out: &mut Vec<u8>, id: Id) {
    write_number(out, id.ms);
    write_number(out, id.seq);
}

fn raw(id: Id) -> [u8; 16] {
    u128::from(id).to_be_bytes()
}

/// Returns the type code.
pub(super) fn write_stream(output: &mut Output, stream: &Stream) -> u8 {
    let code = oldest_code(stream);
    write_length(output.bytes, stream.entries.nodes().len());
    output.each(stream.entries.nodes().clone().into_iter(), |out, node| {
        write_bytes(out, &raw(node.base));
        write_bytes(out, node.listpack().as_bytes());
    });
    let out = &mut *output.bytes;
    write_length(out, stream.entries.len());
    write_id(out, stream.last_id);
    if code >= STREAM_WITH_COUNTS {
        write_id(out, stream.first_id());
        write_id(out, stream.max_deleted_id);
        write_number(out, stream.entries_added as u64);
    }
    write_length(out, stream.groups.len());
    for (name, group) in stream.groups.iter() {
        write_bytes(output.bytes, name);
        write_group(output, group, code);
    }
    if code >= STREAM_WITH_PRODUCERS {
        write_producers(output.bytes, stream);
    }
    code
}

fn write_group(out: &mut Output, group: &Group, code: u8) {
    let write_pending_id = |out: &mut Vec<u8>, pending: Pending| out.extend(raw(pending.id));
    write_id(out.bytes, group.last_delivered);
    if code >= STREAM_WITH_COUNTS {
        write_number(out.bytes, group.entries_read.unwrap_or(-1) as u64);
    }
    write_length(out.bytes, group.pending.len());
    out.each(group.pending.frozen(), |out, pending| {
        out.extend(raw(pending.id));
        out.extend(pending.delivered.to_le_bytes());
        write_number(out, pending.deliveries as u64);
    });
    write_length(out.bytes, group.consumers.len());
    for (name, consumer) in group.consumers.iter() {
        write_bytes(out.bytes, name);
        out.bytes.extend(consumer.seen.to_le_bytes());
        if code >= STREAM_WITH_ACTIVITY {
            out.bytes.extend(consumer.active.to_le_bytes());
        }
        write_length(out.bytes, group.pending.count_of(Some(name)));
        out.each(group.pending.frozen_of(name), write_pending_id);
    }
    if code >= STREAM_WITH_RELEASES {
        write_length(out.bytes, group.pending.count_of(None));
        out.each(group.pending.frozen_released(), write_pending_id);
    }
    // If the group has gone meanwhile, this is the last owner of its entries, and frees them in steps.
    out.each(group.pending.clone().into_pieces(), |_, ()| {});
}

fn write_producers(out: &mut Vec<u8>, Stream { idempotency, .. }: &Stream) {
    write_number(out, idempotency.retention().seconds as u64);
    write_number(out, idempotency.retention().messages as u64);
    write_length(out, idempotency.producers().len());
    for (name, producer) in idempotency.producers().iter() {
        write_bytes(out, name);
        write_length(out, producer.messages().len());
        for (message, id) in producer.messages() {
            write_bytes(out, message);
            write_id(out, id);
        }
    }
    write_number(out, idempotency.added as u64);
    write_number(out, idempotency.duplicates as u64);
}

fn read_id(input: &mut Input) -> Result<Id, Stop> {
    Ok(Id { ms: input.number()?, seq: input.number()? })
}

fn read_raw_id(input: &mut Input) -> Result<Id, Stop> {
    Ok(u128::from_be_bytes(input.array()?).into())
}

fn require(sound: bool, fault: &'static str) -> Result<(), RdbError> {
    if sound { Ok(()) } else { Err(RdbError::Damaged(fault)) }
}

const BAD_NODE: &str = "a malformed stream node";
const REPEATED: &str = "a stream with a repeated group, consumer, pending entry or message";
const BAD_OWNER: &str = "a stream whose pending entries do not match its consumers";

/// What comes next in the input.
#[derive(Clone, Copy)]
enum Part {
    NodeCount,
    Node,
    Summary,
    Group,
    Pending,
    ConsumerCount,
    Consumer,
    Owned,
    ReleasedCount,
    Released,
    GroupEnd,
    Retention,
    Producer,
    Message,
    Counters,
}

struct StreamLoader {
    code: u8,
    /// Parts and how many of each, the next one last.
    expected: Vec<(Part, usize)>,
    stream: Stream,
    history: Option<History>,
    group: Group,
    group_name: Vec<u8>,
    /// The group's pending entries whose owners are still to come.
    unowned: PendingList,
    /// The consumer or producer that is being read.
    party: Name,
}

pub fn start(code: u8, _: &mut Input, _: &Limits) -> Result<Box<dyn ValueLoader>, Stop> {
    Ok(Box::new(StreamLoader {
        code,
        expected: vec![(Part::NodeCount, 1)],
        stream: Stream::default(),
        history: None,
        group: Group::default(),
        group_name: Vec::new(),
        unowned: PendingList::default(),
        party: Name::default(),
    }))
}

impl ValueLoader for StreamLoader {
    fn read_part(&mut self, input: &mut Input, _: &Limits) -> Result<Option<Value>, Stop> {
        if let Some(index) = self.expected.len().checked_sub(1) {
            self.read(self.expected[index].0, input)?;
            self.expected[index].1 -= 1;
            self.expected.retain(|(_, count)| *count > 0);
        }
        Ok(self.expected.is_empty().then(|| take(&mut self.stream).into()))
    }

    fn abandon(mut self: Box<Self>) -> Option<Value> {
        let unowned = Group { pending: self.unowned, ..Group::default() };
        self.stream.groups.insert(&self.group_name, self.group);
        self.stream.groups.insert(b"", unowned);
        Some(self.stream.into())
    }
}

impl StreamLoader {
    fn expect(&mut self, parts: &[(Part, usize)]) {
        self.expected.extend(parts.iter().rev());
    }

    /// Each arm reads all of its input before it changes anything.
    fn read(&mut self, part: Part, input: &mut Input) -> Result<(), Stop> {
        match part {
            Part::NodeCount => self.expect(&[(Part::Node, input.length()?), (Part::Summary, 1)]),
            Part::Node => self.read_node(input)?,
            Part::Summary => self.read_summary(input)?,
            Part::Group => self.read_group(input)?,
            Part::Pending => {
                let (id, delivered, deliveries) = (read_raw_id(input)?, input.array()?, input.number()?);
                require(self.unowned.get(id).is_none(), REPEATED)?;
                self.unowned.set(
                    id,
                    None,
                    i64::from_le_bytes(delivered),
                    deliveries.try_into().unwrap_or(i64::MAX),
                );
            }
            Part::ConsumerCount => self.expect(&[(Part::Consumer, input.length()?)]),
            Part::Consumer => {
                let (name, seen) = (input.string()?, i64::from_le_bytes(input.array()?));
                let active =
                    if self.code >= STREAM_WITH_ACTIVITY { i64::from_le_bytes(input.array()?) } else { seen };
                let (owned, name) = (input.length()?, name.expand()?);
                require(self.group.consumers.insert(&name, Consumer { seen, active }), REPEATED)?;
                self.party = self.group.see(&name, seen);
                self.expect(&[(Part::Owned, owned)]);
            }
            Part::Owned => {
                let adopted =
                    self.group.pending.adopt(&mut self.unowned, read_raw_id(input)?, self.party.clone());
                require(adopted.is_some(), BAD_OWNER)?;
            }
            Part::ReleasedCount => self.expect(&[(Part::Released, input.length()?)]),
            Part::Released => {
                let pending = self.unowned.remove(read_raw_id(input)?).ok_or(RdbError::Damaged(BAD_OWNER))?;
                self.group.pending.set(pending.id, None, 0, pending.deliveries);
            }
            Part::GroupEnd => {
                require(self.unowned.is_empty(), BAD_OWNER)?;
                require(self.stream.groups.insert(&self.group_name, take(&mut self.group)), REPEATED)?;
            }
            Part::Retention => {
                let (seconds, messages, producers) =
                    (input.number()? as i64, input.number()? as i64, input.length()?);
                let sound = (1..=Retention::MAX.seconds).contains(&seconds)
                    && (1..=Retention::MAX.messages).contains(&messages);
                require(sound, "a stream with IDMP settings out of range")?;
                self.stream.idempotency.set_retention(Retention { seconds, messages });
                self.expect(&[(Part::Producer, producers), (Part::Counters, 1)]);
            }
            Part::Producer => {
                let (name, messages) = (input.string()?, input.length()?);
                self.party = Name::from(&*name.expand()?);
                self.expect(&[(Part::Message, messages)]);
            }
            Part::Message => {
                let (message, id) = (input.string()?, read_id(input)?);
                let message = message.expand()?;
                require(self.stream.idempotency.find(&self.party, &message).is_none(), REPEATED)?;
                self.stream.idempotency.record(&self.party, &message, id);
            }
            Part::Counters => {
                let idempotency = &mut self.stream.idempotency;
                (idempotency.added, idempotency.duplicates) =
                    (input.number()? as i64, input.number()? as i64);
            }
        }
        Ok(())
    }

    fn read_node(&mut self, input: &mut Input) -> Result<(), Stop> {
        let (base, bytes) = (input.string()?, input.string()?);
        let base = <[u8; 16]>::try_from(&*base.expand()?).map_err(|_| RdbError::Damaged(BAD_NODE))?;
        let node = Listpack::from_bytes(bytes.expand()?.into_owned())
            .and_then(|pack| Node::from_listpack(u128::from_be_bytes(base).into(), pack));
        Ok(require(node.is_some_and(|node| self.stream.entries.push_node(node)), BAD_NODE)?)
    }

    fn read_summary(&mut self, input: &mut Input) -> Result<(), Stop> {
        let (len, last_id) = (input.number()?, read_id(input)?);
        let (_first_id, max_deleted_id, added) = match self.code {
            STREAM => (Id::MIN, Id::MIN, len),
            _ => (read_id(input)?, read_id(input)?, input.number()?),
        };
        let (groups, stream) = (input.length()?, &mut self.stream);
        let sound =
            len == stream.entries.len() as u64 && stream.entries.last().is_none_or(|it| it.id <= last_id);
        require(sound, "a stream whose length or last ID does not match its entries")?;
        (stream.last_id, stream.max_deleted_id, stream.entries_added) =
            (last_id, max_deleted_id, added as i64);
        self.history = Some(History::of(stream));
        self.expect(&[(Part::Group, groups), (Part::Retention, (self.code >= STREAM_WITH_PRODUCERS).into())]);
        Ok(())
    }

    fn read_group(&mut self, input: &mut Input) -> Result<(), Stop> {
        let (name, last_delivered) = (input.string()?, read_id(input)?);
        let entries_read = match self.code {
            STREAM => self.history.and_then(|history| history.entries_through(last_delivered)),
            _ => Some(input.number()? as i64).filter(|read| *read != -1),
        };
        let pending = input.length()?;
        self.group_name = name.expand()?.into_owned();
        self.group = Group { last_delivered, entries_read, ..Group::default() };
        self.expect(&[
            (Part::Pending, pending),
            (Part::ConsumerCount, 1),
            (Part::ReleasedCount, (self.code >= STREAM_WITH_RELEASES).into()),
            (Part::GroupEnd, 1),
        ]);
        Ok(())
    }
}
