//! Acting on what a device's server sends.

use super::Device;
use super::comparison::{Comparison, Scratch};
use super::rebase::Rebase;
use super::status::{Code, Problem};
use crate::parts::Parts;
use crate::resp::Outcome;
use crate::server::{Server, StorageState};
use crate::sync::message::{Changes, Down, Refusal, Up, Welcome, bytes};
use crate::sync::reading::missing_parts;
use crate::sync::trace::as_connection;
use crate::sync::values;
use crate::text::element::parse_integer;

const SLICE_MICROSECONDS: u64 = 3000;
const MAX_LINE: usize = 64 * 1024;
const STALL_MS: i64 = 2000;
const MIN_RENEWAL_MS: i64 = 250;

const NO_ROOM: &str = "The server's data does not fit in this device's memory";

fn malformed() -> Problem {
    Problem::new(Code::Server, "The server does not speak this version of Minium's sync protocol")
}

/// One reply, by its first byte.
struct Frame<'a> {
    kind: u8,
    body: &'a [u8],
    len: usize,
}

impl Frame<'_> {
    /// What its commands need and the instance lacks.
    fn parts(&self, s: &mut Server) -> Parts {
        let Ok(Down::Changes(changes)) = postcard::from_bytes(self.body) else { return Parts::CORE };
        let was_replaying = std::mem::replace(&mut s.keys.replaying, true);
        let missing = missing_parts(s, changes.commands);
        s.keys.replaying = was_replaying;
        missing
    }
}

/// `None` until all of the first one is there.
fn first_frame(input: &[u8]) -> Result<Option<Frame<'_>>, Problem> {
    let Some(end) = input.iter().take(MAX_LINE).position(|byte| *byte == b'\n') else {
        return if input.len() < MAX_LINE { Ok(None) } else { Err(malformed()) };
    };
    let [kind, line @ .., b'\r'] = &input[..end] else { return Err(malformed()) };
    if *kind != b'$' {
        return Ok(Some(Frame { kind: *kind, body: line, len: end + 1 }));
    }
    let len = parse_integer(line).and_then(|len| i32::try_from(len).ok()?.try_into().ok());
    let len: usize = len.ok_or_else(malformed)?;
    let whole = input[end + 1..].get(..len + 2);
    Ok(whole.map(|whole| Frame { kind: *kind, body: &whole[..len], len: end + 3 + len }))
}

impl Device {
    pub(super) fn keep_bytes(&mut self, s: &mut Server, bytes: &[u8]) {
        let Some(link) = &mut self.link else { return };
        if s.room() < bytes.len() as i64 || link.input.try_reserve(bytes.len()).is_err() {
            return self.fail_for_room(s, NO_ROOM);
        }
        link.input.extend_from_slice(bytes);
        (link.heard_at, link.unanswered, link.has_unread) = (s.keys.clock.read(), 0, true);
    }

    /// Takes the messages of one slice.
    pub(super) fn read_messages(&mut self, s: &mut Server) {
        if s.pause.is_some() || s.saving.storage == StorageState::Reloading {
            return;
        }
        let Some(link) = self.link.as_mut().filter(|link| link.has_unread) else { return };
        let (handle, mut input) = (link.handle, std::mem::take(&mut link.input));
        let (mut read, until) = (0, s.keys.clock.microseconds() + SLICE_MICROSECONDS);
        s.protocols.has_output = true;
        let has_unread = loop {
            let outcome = match first_frame(&input[read..]) {
                Ok(None) => break false,
                Ok(Some(frame)) if frame.parts(s).are_awaited() => break false,
                Ok(Some(frame)) => {
                    read += frame.len;
                    as_connection(s, handle, |s| self.take_frame(s, &frame))
                }
                Err(problem) => Err(problem),
            };
            match outcome {
                Err(Problem { code: Code::Storage, message }) => return self.fail_for_room(s, &message),
                Err(problem) => return self.fail(s, problem),
                Ok(()) if self.link.is_none() => return,
                Ok(()) if read < input.len() && s.keys.clock.microseconds() > until => break true,
                Ok(()) => {}
            }
        };
        if let Some(link) = &mut self.link {
            if read > 0 {
                input = input.split_off(read);
            }
            (link.input, link.has_unread) = (input, has_unread);
        }
    }

    fn take_frame(&mut self, s: &mut Server, frame: &Frame) -> Result<(), Problem> {
        let Some(link) = &mut self.link else { return Ok(()) };
        match frame.kind {
            b'$' => self.take_message(s, postcard::from_bytes(frame.body).map_err(|_| malformed())?),
            b'-' => {
                let denials: [&[u8]; 3] = [b"WRONGPASS", b"NOAUTH", b"NOPERM"];
                let is_denial = denials.iter().any(|code| frame.body.starts_with(code));
                let code = if is_denial { Code::Login } else { Code::Server };
                Err(Problem::new(code, &String::from_utf8_lossy(frame.body)))
            }
            // The server wants a token again, which it says in two lines.
            b'>' => Ok(()),
            b'+' if frame.body == b"token" => {
                self.dialling.hurry();
                Ok(())
            }
            b'+' | b':' if link.logins > 0 => {
                link.logins -= 1;
                // A token is renewed a while before it expires.
                if let Some(life @ 0..) = parse_integer(frame.body) {
                    let wait = (life - life / 5).max(MIN_RENEWAL_MS);
                    self.dialling.wait_until(s.keys.clock.read().saturating_add(wait));
                }
                Ok(())
            }
            _ => Err(malformed()),
        }
    }

    fn take_message(&mut self, s: &mut Server, message: Down) -> Result<(), Problem> {
        let Some(link) = &mut self.link else { return Ok(()) };
        match (message, link.round) {
            (Down::Welcome(welcome), _) => self.begin_round(s, welcome),
            (Down::Refused(Refusal::OtherUser), _) => {
                let message = "This store has another user's data: log that user out, or open another store";
                return Err(Problem::new(Code::OtherUser, message));
            }
            (Down::Refused(Refusal::Reset), _) => {
                let message = "The server has lost data that this device has, or is another server. \
                    Nothing has been changed here: call recover()";
                return Err(Problem::new(Code::Reset, message));
            }
            (Down::Refused(Refusal::Forked(made_at)), _) => self.start_over(s, Some(made_at), false),
            (Down::Buckets(sums), Some(round)) => {
                let comparison = link.comparison.take().filter(|it| it.is_done).ok_or_else(malformed)?;
                link.send(s, &comparison.listing(round, sums).ok_or_else(malformed)?);
            }
            (Down::Changes(changes), Some(round)) => return self.take_changes(s, round, &changes),
            (Down::Stalled(error), Some(_)) => {
                link.stall(s.keys.clock.read() + STALL_MS);
                self.problem = Some(Problem::new(Code::Server, &String::from_utf8_lossy(error)));
            }
            (Down::Pong, _) => {}
            (_, None) => return Err(malformed()),
        }
        Ok(())
    }

    fn begin_round(&mut self, s: &mut Server, welcome: Welcome) {
        let Some(link) = &mut self.link else { return };
        link.round = Some(welcome.round);
        link.comparison = welcome.position.map(|_| Comparison::default());
        self.problem = None;
        self.settings.user = Some(welcome.user);
        self.settings.rights = Some(welcome.rights);
        self.store_settings(s);
        if welcome.position.is_some() {
            (self.progress.position, self.progress.is_whole) = (welcome.position, false);
            self.progress.store(s);
            self.compare(s);
        }
    }

    /// Does one slice of a comparison, if one is being made.
    pub(super) fn compare(&mut self, s: &mut Server) {
        let Some(link) = &mut self.link else { return };
        let Some(mut comparison) = link.comparison.take_if(|it| !it.is_done) else { return };
        comparison.advance(s, &self.queue, &self.rules.local);
        if let Some(round) = link.round.filter(|_| comparison.is_done) {
            link.send(s, &comparison.summary(round));
        }
        link.comparison = Some(comparison);
    }

    fn take_changes(&mut self, s: &mut Server, round: u32, changes: &Changes) -> Result<(), Problem> {
        if changes.decided > self.progress.sent {
            // Another copy of this store has got in between. The next greeting sorts that out.
            return Err(Problem::new(
                Code::Server,
                "The server has had writes that this device has not sent",
            ));
        }
        if changes.commands.len() > 1024 && s.is_over_limit() {
            return Err(Problem::new(Code::Storage, NO_ROOM));
        }
        let settled = self.queue.settled();
        let outcome = self.rebase(s, changes);
        let position = changes.position.or(self.progress.position);
        let is_whole = outcome.is_ok() && changes.complete.is_some();
        if (self.progress.position, self.progress.is_whole) != (position, is_whole) {
            (self.progress.position, self.progress.is_whole) = (position, is_whole);
            self.progress.store(s);
        }
        outcome.map_err(|error| {
            Problem::new(
                Code::Server,
                &format!("A change from the server cannot be applied: {}", error.cause()),
            )
        })?;
        let Some(link) = &mut self.link else { return Ok(()) };
        (link.comparison, link.decided) = (None, Some(changes.decided));
        let mut scratch = None;
        for key in &changes.wanted {
            let covered = self
                .queue
                .users_of(key)
                .next()
                .map(|_| scratch.get_or_insert_with(|| Scratch::new(s)).base_of(s, &self.queue, key));
            let base = covered.as_ref().map_or(s.keys.database().table().get(key), Option::as_ref);
            let signature = base.map(values::signature).unwrap_or_default();
            link.send(s, &Up::Signature { round, key, signature: bytes(&signature) });
        }
        if let Some(ticket) = changes.complete {
            link.answered_ticket = ticket;
            self.dialling.succeed();
            while let Some((met, _)) =
                self.awaited.pop_front_if(|(awaited, last)| *awaited <= ticket && *last <= changes.decided)
            {
                self.confirmed = met;
            }
        }
        if self.queue.settled() > settled {
            self.problem = None;
        }
        Ok(())
    }

    fn rebase(&mut self, s: &mut Server, changes: &Changes) -> Outcome {
        let mut rebase = Rebase::new(&mut self.queue, changes.decided);
        changes.rejections.iter().for_each(|rejection| rebase.reject(s, rejection));
        let outcome = rebase
            .apply(s, changes.commands, &self.rules)
            .and_then(|()| changes.patches.iter().try_for_each(|(key, patch)| rebase.patch(s, key, patch)));
        if outcome.is_ok() && changes.complete.is_some() {
            rebase.drop_decided(s);
        }
        rebase.finish(s, &self.rules);
        outcome
    }

    /// What the pending mutations need to be undone, and to run again.
    pub(super) fn missing_parts(&self, s: &Server) -> Parts {
        let numbers = self.queue.settled() + 1..self.queue.next_number();
        let runs = numbers.filter_map(|number| self.queue.get(number)).flat_map(|pending| {
            pending.trace.steps.iter().map(|step| &step.commands).chain([&pending.mutation.commands])
        });
        runs.fold(Parts::CORE, |parts, commands| parts | missing_parts(s, commands))
    }
}
