//! One connection of a member, as the leader serves it: running its batches, each exactly once.

use super::gate::Gate;
use super::receipts;
use crate::resp::{Args, Error, Reply, RequestParser};
use crate::server::admission::resolve;
use crate::server::carried::Carried;
use crate::server::{Handle, Mode, STORAGE_FULL, Server, Transaction};
use crate::table::{self, Categories, Command, Flags, Group, Traits};
use crate::tabs::message::{self, Answer, Batch, Event, Fault, Membership, Opening, Parked, SessionId};
use crate::text::element::Text;

/// A batch is cut where its replies pass this, which bounds its receipt.
const MAX_REPLIES: usize = 512 * 1024;

/// Why the commands of a batch that might do harm twice, or again, are refused.
struct Refusal {
    error: Vec<u8>,
    allows: Allowed,
}

#[derive(PartialEq, PartialOrd)]
enum Allowed {
    Nothing,
    Reads,
    ReadsAndDeletes,
}

impl Refusal {
    fn of(fault: &Fault) -> Self {
        match fault {
            Fault::Full => {
                Self { error: Error::of_storage(STORAGE_FULL).0.to_vec(), allows: Allowed::ReadsAndDeletes }
            }
            Fault::Storage(cause) => {
                Self { error: Error::of_storage(cause).0.to_vec(), allows: Allowed::Reads }
            }
            Fault::Trap(cause) => {
                Self { error: format!("MINIUM-CRASH {cause}").into(), allows: Allowed::Nothing }
            }
        }
    }

    fn unknown_outcome() -> Self {
        let error = b"MINIUM-UNKNOWN The tab was away for too long to learn whether the command ran";
        Self { error: error.into(), allows: Allowed::Reads }
    }

    /// Commands that only set the connection's state always run: after a refused MULTI or SELECT, the next
    /// batch would mean something else.
    fn applies(&self, command: &Command, transaction: &Transaction) -> bool {
        let runs_transaction = command.has(Traits::RUNS_TRANSACTION);
        if runs_transaction && transaction.failed {
            return true;
        }
        let flags = if runs_transaction { transaction.flags } else { command.flags };
        let sets_state = command.categories.intersects(Categories::CONNECTION | Categories::TRANSACTION)
            || command.has(Traits::SUBSCRIPTION);
        let only_reads = flags.contains(Flags::READONLY)
            && !flags.intersects(Flags::WRITE | Flags::BLOCKING | Flags::PUBSUB | Flags::NOSCRIPT)
            || command.has(Traits::REPORTS);
        let adds_nothing = !flags.intersects(Flags::DENYOOM | Flags::MAY_WRITE)
            && !matches!(command.group, Group::Scripting | Group::Minium);
        let is_spared = self.allows >= Allowed::Reads && only_reads
            || self.allows == Allowed::ReadsAndDeletes && adds_nothing;
        (!sets_state || runs_transaction) && !is_spared
    }
}

/// A batch that has begun and is not answered.
struct Running {
    number: u32,
    sent_at: i64,
    refusal: Option<Refusal>,
    consumed: usize,
    replies: Reply,
    parked: Vec<Parked>,
    needs_receipt: bool,
    may_change_state: bool,
    /// All of it came while a script was busy. Its answer cannot wait for the log, which waits for the script.
    skips_log: bool,
}

/// A batch whose next command waits for something other than keys: a pause, a script, a snapshot or a part.
struct Stalled {
    batch: Running,
    /// The command is still in `rest`, so that it can be parked if it blocks.
    awaits_part: bool,
    rest: Vec<u8>,
}

pub struct Session {
    pub id: SessionId,
    pub handle: Handle,
    membership: Membership,
    /// As the member has it.
    state: Carried,
    next_ticket: u32,
    /// The connection that each parked command waits on.
    waiting: Vec<(Handle, u32)>,
    stalled: Option<Box<Stalled>>,
    /// When its latest batch was sent.
    sent_at: i64,
    pub is_closed: bool,
}

impl Session {
    /// [`Session::restore`] must follow.
    pub fn new(server: &mut Server, membership: Membership, opening: &Opening) -> Self {
        Self {
            id: opening.session,
            handle: server.reconnect(&opening.state),
            membership,
            state: opening.state.clone(),
            next_ticket: opening.next_ticket,
            waiting: Vec::new(),
            stalled: None,
            sent_at: server.keys.clock.read(),
            is_closed: false,
        }
    }

    pub fn restore(&self, server: &mut Server) {
        server.restore(self.handle, &self.state);
    }

    pub fn owns(&self, handle: Handle) -> bool {
        !self.is_closed && (self.handle == handle || self.waiting.iter().any(|(it, _)| *it == handle))
    }

    pub fn disconnect(&mut self, server: &mut Server) {
        if !std::mem::replace(&mut self.is_closed, true) {
            server.disconnect(self.handle);
            self.waiting.drain(..).for_each(|(handle, _)| server.disconnect(handle));
        }
    }

    /// Takes up commands that were parked with another leader, unless they have been served.
    pub fn park_again(&mut self, server: &mut Server, gate: &mut Gate, parked: &[Parked]) {
        for Parked { ticket, block, fault, sent_at } in parked {
            let refusal = fault.as_ref().map(Refusal::of);
            let refusal = refusal.or_else(|| {
                receipts::may_be_forgotten(server, self.membership, *sent_at).then(Refusal::unknown_outcome)
            });
            if let Some(receipt) =
                receipts::read(server, &receipts::of_ticket(self.membership.tab, self.id, *ticket))
            {
                gate.send(self.membership, &Event::Served(self.id, *ticket, receipt.replies));
            } else if let Some(Refusal { error, .. }) = refusal {
                let mut reply = Reply::default();
                reply.error(&error);
                gate.send(self.membership, &Event::Served(self.id, *ticket, &reply.bytes));
            } else if !server.clients[self.handle].closing {
                self.waiting.push((server.restore_block(self.handle, block), *ticket));
            }
        }
    }

    pub fn run(&mut self, server: &mut Server, gate: &mut Gate, batch: &Batch) {
        let Batch { number, sent_at, .. } = *batch;
        let receipt = receipts::of_batch(self.membership.tab, self.id);
        let mut refusal = batch.fault.as_ref().map(Refusal::of);
        if batch.is_repeat {
            let stored = server.notes.get(&receipt).unwrap_or_default().to_vec();
            match message::take::<Answer>(&mut &stored[..]) {
                Some(answer) if answer.number == number => return self.answer_again(server, gate, answer),
                None if receipts::may_be_forgotten(server, self.membership, sent_at) => {
                    refusal = Some(Refusal::unknown_outcome())
                }
                _ => {}
            }
        }
        self.sent_at = sent_at;
        let running = Running {
            number,
            sent_at,
            refusal,
            consumed: 0,
            replies: Reply::default(),
            parked: Vec::new(),
            needs_receipt: false,
            skips_log: server.gate.is_suspended(),
            may_change_state: server.clients[self.handle].mode.intersects(Mode::MULTI | Mode::CACHING),
        };
        self.advance(server, gate, running, batch.commands);
    }

    fn answer_again(&mut self, server: &mut Server, gate: &mut Gate, answer: Answer) {
        debug_assert!(
            !server.gate.is_suspended(),
            "a script would put off the commands that restore the state"
        );
        if let Some(state) = &answer.state {
            server.disconnect(self.handle);
            (self.handle, self.state) = (server.reconnect(state), state.clone());
            self.restore(server);
        }
        let (parked, is_last) = (answer.parked.clone(), answer.is_last);
        gate.send(self.membership, &Event::Answer(self.id, answer));
        self.next_ticket += parked.len() as u32;
        self.park_again(server, gate, &parked);
        if is_last {
            self.disconnect(server);
        }
    }

    fn advance(&mut self, server: &mut Server, gate: &mut Gate, mut batch: Running, mut commands: &[u8]) {
        let (mut parser, mut previous) = (RequestParser::default(), None);
        let traces = (server.changes, server.pubsub.deliveries, server.reconfigurations);
        let mut stalled_len = None;
        let mut awaits_part = false;
        while batch.replies.bytes.len() < MAX_REPLIES && !server.clients[self.handle].closing {
            let (unread, before) = (commands, commands.len());
            let Some(words) = parser.take(&mut commands) else { break };
            previous = table::find_again(previous, words[0]);
            awaits_part = self.request_parts(server, previous, &words);
            if awaits_part {
                commands = unread;
                stalled_len = Some(0);
                break;
            }
            if !self.run_command(server, &mut batch, previous, &words) {
                stalled_len = Some(before - commands.len());
                break;
            }
            batch.consumed += before - commands.len();
        }
        batch.needs_receipt |= traces != (server.changes, server.pubsub.deliveries, server.reconfigurations);
        let is_last = server.clients[self.handle].closing;
        let state = batch.may_change_state.then(|| server.carry(self.handle)).filter(|it| *it != self.state);
        let (Running { number, sent_at, consumed, .. }, parked) = (&batch, batch.parked.clone());
        let replies = &batch.replies.bytes;
        let answer = Answer {
            number: *number,
            sent_at: *sent_at,
            consumed: *consumed,
            state,
            parked,
            is_last,
            replies,
        };
        // What has run of a stalled batch may be committed while the rest waits.
        if batch.needs_receipt || is_last && server.shutting_down {
            server.write_note(&receipts::of_batch(self.membership.tab, self.id), message::encode(&answer));
        }
        if let Some(len) = stalled_len {
            batch.consumed += len;
            self.stalled = Some(Box::new(Stalled { batch, awaits_part, rest: commands.to_vec() }));
            return;
        }
        if let Some(state) = &answer.state {
            self.state = state.clone();
        }
        if batch.skips_log && server.gate.is_suspended() && !is_last {
            return gate.send_ahead(self.membership, &Event::Answer(self.id, answer));
        }
        if is_last {
            self.take_served(server, gate);
        }
        gate.send(self.membership, &Event::Answer(self.id, answer));
        if is_last {
            self.disconnect(server);
        }
    }

    /// Returns whether the command has to wait for any. One that cannot have them is refused when it runs.
    #[inline]
    fn request_parts(&self, server: &Server, named: Option<&'static Command>, args: Args) -> bool {
        resolve(named, args).is_ok_and(|it| server.missing_parts_on(self.handle, it, args).are_awaited())
    }

    pub fn parts_settled(&mut self, server: &mut Server, gate: &mut Gate) {
        if let Some(mut stalled) = self.stalled.take_if(|it| it.awaits_part && !self.is_closed) {
            stalled.batch.skips_log = false;
            self.advance(server, gate, stalled.batch, &stalled.rest);
        }
    }

    /// Returns `false` if the command stalls.
    #[inline]
    fn run_command(
        &mut self,
        server: &mut Server,
        batch: &mut Running,
        named: Option<&'static Command>,
        args: Args,
    ) -> bool {
        batch.may_change_state |= named.is_none_or(|it| !it.flags.intersects(Flags::READONLY | Flags::WRITE));
        if let (Some(refusal), Ok(command)) = (&batch.refusal, resolve(named, args))
            && refusal.applies(command, &server.clients[self.handle].transaction)
        {
            server.refuse(self.handle, Some(command), Error::join(&[&refusal.error]), &mut batch.replies);
            return true;
        }
        if named.is_some_and(|it| it.flags.contains(Flags::BLOCKING)) {
            server.finish_import();
        }
        server.execute(self.handle, named, args, &mut batch.replies);
        server.clients[self.handle].block.is_none() || self.park(server, batch)
    }

    /// Moves a command that waits for keys out of the way of the session's later ones.
    fn park(&mut self, server: &mut Server, batch: &mut Running) -> bool {
        let Some(block) = server.carry_block(self.handle) else { return false };
        let ticket = self.next_ticket;
        self.next_ticket += 1;
        self.waiting.extend(server.detach_block(self.handle).map(|handle| (handle, ticket)));
        batch.replies.bytes.extend([b"&", &Text::from(i64::from(ticket))[..], b"\r\n"].concat());
        batch.parked.push(Parked { ticket, block, sent_at: batch.sent_at, fault: None });
        batch.needs_receipt = true;
        true
    }

    /// Before the session ends, so that no element that was popped for it is lost.
    fn take_served(&mut self, server: &mut Server, gate: &mut Gate) {
        for (handle, _) in self.waiting.clone() {
            let reply = server.clients[handle].outbox.take_all();
            if !reply.is_empty() {
                self.output(server, gate, handle, &reply);
            }
        }
    }

    /// Takes what the engine has for one of the session's connections; nothing means that it has ended.
    /// Returns how many bytes of it no command asked for.
    pub fn output(&mut self, server: &mut Server, gate: &mut Gate, handle: Handle, bytes: &[u8]) -> usize {
        if let Some(index) = self.waiting.iter().position(|(it, _)| *it == handle) {
            let (_, ticket) = self.waiting.swap_remove(index);
            server.disconnect(handle);
            self.serve(server, gate, ticket, bytes);
        } else if let Some(mut stalled) = self.stalled.take() {
            stalled.batch.replies.bytes.extend_from_slice(bytes);
            // What a busy store answers, such as UNKILLABLE, cannot wait for a log that waits for the script.
            let has_run = !server.skips_log(handle)
                && !bytes.starts_with(b"-BUSY")
                && !bytes.starts_with(b"-MINIUM-STORAGE");
            stalled.batch.needs_receipt |= has_run;
            stalled.batch.skips_log &= !has_run;
            if server.clients[handle].block.is_some() {
                self.stalled = Some(stalled);
            } else {
                self.advance(server, gate, stalled.batch, &stalled.rest);
            }
        } else if bytes.is_empty() {
            self.take_served(server, gate);
            gate.send(self.membership, &Event::Closed(self.id));
            self.disconnect(server);
        } else {
            gate.send(self.membership, &Event::Pushed(self.id, bytes));
            return bytes.len();
        }
        0
    }

    /// If the script that has been undone was its own, stores an error as the answer. The rest of its batch is left for
    /// the next leader.
    pub fn fail_script(&mut self, server: &mut Server, owner: Handle) {
        let Some(mut stalled) = self.stalled.take_if(|_| self.handle == owner) else { return };
        stalled
            .batch
            .replies
            .error(b"ERR SHUTDOWN NOSAVE has ended the script, and none of its writes is kept");
        stalled.batch.needs_receipt = true;
        self.advance(server, &mut Gate::default(), stalled.batch, &[]);
    }

    fn serve(&self, server: &mut Server, gate: &mut Gate, ticket: u32, reply: &[u8]) {
        let has_timed_out = matches!(reply, b"*-1\r\n" | b"_\r\n");
        let replies = if reply.is_empty() { b"-MINIUM-CLOSED The connection is closed\r\n" } else { reply };
        if !has_timed_out {
            let (sent_at, parked) = (self.sent_at, Vec::new());
            let receipt =
                Answer { number: ticket, sent_at, consumed: 0, state: None, parked, is_last: false, replies };
            server.write_note(
                &receipts::of_ticket(self.membership.tab, self.id, ticket),
                message::encode(&receipt),
            );
        }
        gate.send(self.membership, &Event::Served(self.id, ticket, replies));
    }
}
