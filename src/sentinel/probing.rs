//! Keeping a link to each member, asking it how it is, and judging it by its silence.

use super::member::Request;
use super::{Context, Group, HELLO_CHANNEL, KIND, Kind, Member};
use crate::resp::Answer;
use crate::server::{CommandLink, close_link};

const PING_MS: i64 = 1000;
pub(super) const INFO_MS: i64 = 10_000;
/// For a server whose state is about to matter, or to change.
const URGENT_INFO_MS: i64 = 500;
pub(super) const HELLO_MS: i64 = 2000;
const RECONNECT_MS: i64 = 250;
/// A connection gets this long before it is blamed for the silence.
const MIN_LINK_MS: i64 = 5000;
const MAX_UNANSWERED: usize = 100;

/// Whether `period` has passed since `last`, which then becomes now.
pub(super) fn is_due(last: &mut i64, period: i64, now: i64) -> bool {
    let is_due = !(0..period).contains(&(now - *last));
    if is_due {
        *last = now;
    }
    is_due
}

impl Group {
    fn reconnect(&mut self, Context { s, own, now }: &mut Context, index: usize) {
        let (Member { kind, address, seen, .. }, now) = (&mut self.members[index], *now);
        let is_stuck = seen.silent_since.is_some_and(|since| now - since > self.options.down_after / 2)
            && now - seen.answered_at > self.options.down_after / 2;
        let is_deaf = now - seen.hello_heard_at > 3 * HELLO_MS;
        if seen.link.as_ref().is_some_and(|it| !it.is_open(s) || is_stuck && now - it.opened > MIN_LINK_MS) {
            close_link(&mut seen.link, s);
            seen.silent_since.get_or_insert(now);
        }
        if seen
            .pubsub_link
            .as_ref()
            .is_some_and(|it| !it.is_open(s) || is_deaf && now - it.opened > 3 * HELLO_MS)
        {
            close_link(&mut seen.pubsub_link, s);
        }
        let needs_pubsub_link = *kind != Kind::Peer && seen.pubsub_link.is_none();
        if seen.link.is_some() && !needs_pubsub_link || !is_due(&mut seen.dialled_at, RECONNECT_MS, now) {
            return;
        }
        // With no login of their own, sentinels have one password, as in Redis.
        let [user, password] = match &own.announcement.login {
            _ if *kind != Kind::Peer => self.options.login.clone(),
            [_, password] if password.is_empty() => [Vec::new(), s.config.requirepass.clone()],
            login => login.clone(),
        };
        if seen.link.is_none() {
            seen.link = Some(CommandLink::open(s, KIND, address.url(), [&user, &password]));
            seen.pinged_at = 0;
            seen.info_asked_at = 0;
            seen.hello_sent_at = 0;
        }
        if needs_pubsub_link {
            let pubsub_link =
                seen.pubsub_link.insert(CommandLink::open(s, KIND, address.url(), [&user, &password]));
            pubsub_link.send(s, None, &[b"SUBSCRIBE", HELLO_CHANNEL]);
        }
    }

    fn is_in_doubt(&self, member: &Member) -> bool {
        let report = &member.seen.report;
        let is_in_place = match member.kind {
            Kind::Primary => report.follows.is_none() && self.of_kind(Kind::Replica).next().is_some(),
            _ => report.is_linked && report.follows.as_ref() == Some(&self.primary().address),
        };
        !is_in_place || self.primary().is_down() || self.is_failing_over()
    }

    pub(super) fn probe(&mut self, context: &mut Context) {
        for index in 0..self.members.len() {
            self.reconnect(context, index);
            let info_period = if self.is_in_doubt(&self.members[index]) { URGENT_INFO_MS } else { INFO_MS };
            let (Member { kind, seen, .. }, now) = (&mut self.members[index], context.now);
            let Some(link) = seen.link.as_mut().filter(|link| link.unanswered() < MAX_UNANSWERED) else {
                continue;
            };
            if is_due(&mut seen.pinged_at, PING_MS.min(self.options.down_after), now) {
                seen.silent_since.get_or_insert(now);
                link.send(context.s, Some(Request::Ping), &[b"PING"]);
            }
            if *kind != Kind::Peer && is_due(&mut seen.info_asked_at, info_period, now) {
                link.send(context.s, Some(Request::Info), &[b"INFO"]);
            }
            if link.has_answered && is_due(&mut seen.hello_sent_at, HELLO_MS, now) {
                self.say_hello(context, index);
            }
        }
    }

    pub(super) fn read_links(&mut self, context: &mut Context, hellos: &mut Vec<Vec<u8>>) {
        // An answer may add members, but moves none.
        for index in 0..self.members.len() {
            while let Some((request, answer)) =
                self.members[index].seen.link.as_mut().and_then(|it| it.take(context.s))
            {
                match (request, answer) {
                    (Some(Request::Ping), answer) => self.take_pong(context, index, &answer),
                    (Some(Request::Info), Answer::Text(text)) => self.take_info(context, index, &text),
                    (Some(Request::IsPrimaryDown), Answer::Array(items)) => {
                        self.take_peer_reply(context, index, &items)
                    }
                    _ => {}
                }
            }
            let seen = &mut self.members[index].seen;
            while let Some((_, answer)) = seen.pubsub_link.as_mut().and_then(|it| it.take(context.s)) {
                seen.hello_heard_at = context.now;
                if let Answer::Array(mut items) = answer
                    && let Some(Answer::Text(hello)) = items.pop()
                {
                    hellos.push(hello);
                }
            }
        }
    }

    fn take_pong(&mut self, context: &mut Context, index: usize, answer: &Answer) {
        let seen = &mut self.members[index].seen;
        seen.answered_at = context.now;
        match (answer, &mut seen.link) {
            (Answer::Error(text), Some(link)) if text.starts_with(b"BUSY") && seen.down_since.is_some() => {
                link.send(context.s, None, &[b"SCRIPT", b"KILL"]);
            }
            (Answer::Error(text), _) if !text.starts_with(b"LOADING") && !text.starts_with(b"MASTERDOWN") => {
            }
            _ => {
                seen.silent_since = None;
                seen.available_at = context.now;
            }
        }
    }

    pub(super) fn check_sdown(&mut self, context: &mut Context) {
        let (now, down_after) = (context.now, self.options.down_after);
        for index in 0..self.members.len() {
            let Member { kind, seen, .. } = &mut self.members[index];
            // A primary that says it is a replica is of no more use than a silent one.
            let is_demoted = *kind == Kind::Primary
                && seen.report.follows.is_some()
                && now - seen.steady_since > down_after + 2 * INFO_MS;
            let is_down = is_demoted || seen.silent_since.is_some_and(|since| now - since > down_after);
            if is_down != seen.down_since.is_some() {
                seen.down_since = is_down.then_some(now);
                seen.steady_since = if is_down { seen.steady_since } else { now };
                self.warn_of(context, if is_down { "+sdown" } else { "-sdown" }, index);
            }
        }
    }
}
