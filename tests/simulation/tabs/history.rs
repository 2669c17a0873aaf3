//! Every call with its reply, checked against what ends up stored.
//!
//! Each write carries its call's number and returns its place in a list, so the only order that could explain
//! the replies is known. The history is linearizable if that order agrees with real time.

use std::collections::BTreeSet;

use minium::engine::Engine;
use minium::server::Origin;
use minium::table;

use super::app::DATABASE;
use crate::ensure;
use crate::reply::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Append,
    Read,
    LocalRead,
    Transaction,
    Offer,
    Take,
    Subscribe,
    Publish,
    Watch,
    Swap,
    Other,
}

#[derive(Debug)]
struct Call {
    tab: usize,
    kind: Kind,
    began: u64,
    /// `u64::MAX` if its tab died first.
    ended: u64,
    reply: Option<Value>,
}

impl Call {
    fn success(&self) -> Option<&Value> {
        self.reply.as_ref().filter(|reply| !matches!(reply, Value::Error(_) | Value::Null))
    }
}

#[derive(Default)]
pub struct History {
    calls: Vec<Call>,
    /// Counts beginnings and ends, many of which share a millisecond.
    moments: u64,
    /// The tab that got each message, and the call that sent it.
    pub messages: Vec<(usize, usize)>,
    /// Whether the run has made any write fail, or any engine trap.
    pub has_faults: bool,
}

impl History {
    pub fn begin(&mut self, tab: usize, kind: Kind) -> usize {
        self.moments += 1;
        self.calls.push(Call { tab, kind, began: self.moments, ended: u64::MAX, reply: None });
        self.calls.len() - 1
    }

    pub fn end(&mut self, call: usize, reply: Value) -> Kind {
        self.moments += 1;
        (self.calls[call].ended, self.calls[call].reply) = (self.moments, Some(reply));
        self.calls[call].kind
    }

    fn of(&self, kind: Kind) -> impl Iterator<Item = (usize, &Call)> {
        self.calls.iter().enumerate().filter(move |(_, call)| call.kind == kind)
    }

    pub fn check(&self, mut stored: Engine) -> Result<(), String> {
        let handle = stored.server.connect(Origin::Local);
        let mut ask = |words: &[&str]| {
            let words: Vec<_> = words.iter().map(|word| word.as_bytes()).collect();
            stored.call(handle, table::find(words[0]), &words, true);
            Value::take(&mut stored.output())
        };
        ensure!(ask(&["DBSIZE"]) == Value::Integer(0), "a write went to the wrong database");
        ask(&["SELECT", DATABASE]);
        let swaps = ask(&["GET", "swaps"]).number();
        let mut list = |key| -> Vec<_> {
            ask(&["LRANGE", key, "0", "-1"]).items().iter().map(|item| item.number() as usize).collect()
        };
        let [log, left, right, swapped, queue] = ["log", "left", "right", "swapped", "queue"].map(&mut list);

        for call in &self.calls {
            let is_excused =
                |error: &str| self.has_faults && error.contains("MINIUM-") || call.kind == Kind::Other;
            ensure!(
                !matches!(&call.reply, Some(Value::Error(error)) if !is_excused(error)),
                "{call:?} failed"
            );
        }
        self.check_once(Kind::Append, &log)?;
        self.check_order(&log)?;
        self.check_once(Kind::Transaction, &left)?;
        ensure!(left == right, "a transaction was applied in part");
        self.check_once(Kind::Swap, &swapped)?;
        ensure!(swaps == swapped.len() as i64, "an EXEC ran although its watched key had changed");
        self.check_queue(queue)?;
        let distinct: BTreeSet<_> = self.messages.iter().collect();
        ensure!(distinct.len() == self.messages.len(), "a message was delivered twice");
        Ok(())
    }

    /// Acknowledged writes are there, refused ones are not, and none is there twice.
    fn check_once(&self, kind: Kind, applied: &[usize]) -> Result<(), String> {
        for (number, call) in self.of(kind) {
            let times = applied.iter().filter(|it| **it == number).count();
            let expected = call.reply.as_ref().map(|_| usize::from(call.success().is_some()));
            ensure!(times == expected.unwrap_or(times.min(1)), "{call:?} was applied {times} times");
        }
        Ok(())
    }

    fn check_order(&self, log: &[usize]) -> Result<(), String> {
        // A read of n elements lies between the nth write and the next.
        let mut placed: Vec<_> =
            (1..).zip(log).map(|(length, number)| (2 * length, &self.calls[*number])).collect();
        for (place, call) in &placed {
            ensure!(
                call.success().is_none_or(|it| 2 * it.number() == *place),
                "{call:?} is at {}",
                place / 2
            );
        }
        for (_, call) in self.of(Kind::Read).chain(self.of(Kind::LocalRead)) {
            let Some(length) = call.success().map(Value::number) else { continue };
            ensure!(length <= log.len() as i64, "{call:?} saw a write that was lost");
            placed.push((2 * length + 1, call));
        }
        for (place, call) in &placed {
            let precedes = |other: &Call| match call.kind {
                _ if other.tab == call.tab => other.began < call.began,
                Kind::LocalRead => false,
                _ => other.ended < call.began,
            };
            let overtaken = placed.iter().find(|(other_place, other)| other_place > place && precedes(other));
            ensure!(overtaken.is_none(), "{call:?} took effect before {:?}", overtaken.map(|it| it.1));
        }
        Ok(())
    }

    /// An element may go missing only into a call whose tab died.
    fn check_queue(&self, mut found: Vec<usize>) -> Result<(), String> {
        let taken = self.of(Kind::Take).filter_map(|(_, call)| call.success());
        found.extend(taken.map(|reply| reply.items()[1].number() as usize));
        let is_missing =
            |(number, call): &(usize, &Call)| call.success().is_some() && !found.contains(number);
        let missing: Vec<_> = self.of(Kind::Offer).filter(is_missing).map(|(number, _)| number).collect();
        let unanswered = self.of(Kind::Take).filter(|(_, call)| call.reply.is_none()).count();
        ensure!(missing.len() <= unanswered, "the elements {missing:?} were popped for nobody");
        self.check_once(Kind::Offer, &[found, missing].concat())
    }
}
