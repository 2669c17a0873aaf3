//! Taking commands from connections and giving their replies back, in order and never ahead of the log.

use super::Engine;
use crate::resp::{Args, RequestLimits, RequestParser, write_command};
use crate::server::{Block, Client, Handle, LinkEvent, Lookahead, Mode, Presence};
use crate::table::{self, Command, Flags};

/// A connection's input waits while this much of its output has yet to be taken.
const MAX_UNTAKEN_OUTPUT: usize = 1 << 20;
/// A buffer that grew past this gives its memory back.
const MAX_IDLE_BUFFER: usize = 2 * MAX_UNTAKEN_OUTPUT;
/// Redis's limit on what an unauthenticated client may have queued.
const MAX_UNAUTHENTICATED_INPUT: i64 = 1 << 20;

const MUST_WAIT: &[u8] = b"ERR the command would have to wait, which db.sync cannot: await it instead";

/// A web page can make a browser send a request to any port; this is how such a request starts.
fn is_http(name: &[u8]) -> bool {
    name.eq_ignore_ascii_case(b"post") || name.eq_ignore_ascii_case(b"host:")
}

fn may_block(command: Option<&Command>) -> bool {
    command.is_some_and(|command| command.flags.contains(Flags::BLOCKING))
}

/// Where the reply to a call is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Called {
    /// It is all of [`Engine::output`].
    Replied,
    /// It is the last reply in [`Engine::output`], which also has messages or earlier replies.
    Several,
    /// It comes from [`Engine::next_output`], after the replies to earlier calls.
    Queued,
    /// The command blocked, and waits on a new connection so as not to hold up the caller's other
    /// calls. That connection gives the reply and then ends.
    Detached(Handle),
}

impl Engine {
    pub fn set_writable(&mut self, handle: Handle, writable: bool) {
        if let Some(client) = self.server.clients.get_mut(handle) {
            client.congested = !writable;
            self.server.protocols.has_output |= client.mode.intersects(Mode::REPLICA | Mode::SYNC);
            self.server.clients.mark_ready(handle);
        }
    }

    #[inline]
    fn holds_replies(&self, handle: Handle) -> bool {
        self.persistence.holds_replies(&self.server) && self.holds_output && !self.server.skips_log(handle)
    }

    #[inline]
    fn clear_output(&mut self) {
        self.out.bytes.clear();
        let capacity = self.out.bytes.capacity();
        if capacity > MAX_IDLE_BUFFER || self.server.cannot_spare(capacity) {
            self.out.bytes = Vec::new();
        }
    }

    /// Runs one command, whose first word names `command`. With `at_once`, one that would have to wait
    /// for keys or for its turn is refused.
    #[inline]
    pub fn call(
        &mut self,
        handle: Handle,
        command: Option<&'static Command>,
        args: Args,
        at_once: bool,
    ) -> Called {
        self.clear_output();
        let client = &mut self.server.clients[handle];
        if !client.can_run() || !client.input.is_empty() {
            return self.call_later(handle, command, args, at_once);
        }
        let has_messages = self.server.execute(handle, command, args, &mut self.out);
        let client = &self.server.clients[handle];
        if has_messages || client.block.is_some() || !client.outbox.is_empty() {
            return self.end_unusual_call(handle, command, at_once);
        }
        if self.deliver(handle) { Called::Replied } else { Called::Queued }
    }

    #[cold]
    fn call_later(
        &mut self,
        handle: Handle,
        command: Option<&'static Command>,
        args: Args,
        at_once: bool,
    ) -> Called {
        if (at_once || may_block(command)) && self.catch_up(handle) {
            return self.call(handle, command, args, at_once);
        }
        if at_once {
            match self.server.waiting_for_part(handle) {
                Some((_, error)) => self.out.error(&error.0),
                None => self.out.error(MUST_WAIT),
            }
            return Called::Replied;
        }
        write_command(&mut self.server.clients[handle].input, args);
        Called::Queued
    }

    /// Runs the calls that an import or an index has held up. Returns whether the connection is free for the next.
    pub fn catch_up(&mut self, handle: Handle) -> bool {
        self.clear_output();
        self.server.finish_import();
        self.server.hurry_search(handle);
        self.run_queued_input(handle);
        self.server.clients[handle].outbox.push(&self.out.bytes);
        self.server.clients.mark_ready(handle);
        self.clear_output();
        let client = &self.server.clients[handle];
        client.can_run() && client.input.is_empty()
    }

    fn end_unusual_call(&mut self, handle: Handle, command: Option<&Command>, at_once: bool) -> Called {
        if at_once {
            self.server.hurry(handle);
        }
        if at_once || may_block(command) {
            self.server.finish_import();
        }
        if at_once
            && !self.server.refuse_for_part(handle, &mut self.out)
            && self.server.take_block(handle).is_some()
        {
            self.out.error(MUST_WAIT);
        }
        let client = &mut self.server.clients[handle];
        client.outbox.push(&self.out.bytes);
        if self.holds_replies(handle) {
            self.server.clients.mark_held(handle);
        } else if let client @ Client { block: None, closing: false, .. } = &mut self.server.clients[handle] {
            self.out.bytes = client.outbox.take_all();
            return Called::Several;
        } else {
            self.server.clients.mark_ready(handle);
        }
        self.detach_if_blocked(handle).map_or(Called::Queued, Called::Detached)
    }

    /// Moves a command that waits for keys or replicas to a new connection, so that it holds up no later call.
    pub fn detach_if_blocked(&mut self, handle: Handle) -> Option<Handle> {
        match self.server.clients[handle].block.as_deref() {
            None | Some(Block::Paused(_) | Block::Script | Block::Migration) => None,
            Some(_) => self.server.detach_block(handle),
        }
    }

    /// Whether a connection has a command that has not started yet.
    pub fn is_postponed(&self, handle: Handle) -> bool {
        let client = &self.server.clients[handle];
        matches!(client.block.as_deref(), Some(Block::Paused(_))) || !client.input.is_empty()
    }

    /// Takes bytes of the protocol. Returns whether [`Engine::output`] has replies to send.
    pub fn feed(&mut self, handle: Handle, bytes: &[u8]) -> bool {
        self.clear_output();
        let shutting_down = self.server.shutting_down;
        let Some(client) = self.server.clients.get_mut(handle).filter(|it| !it.closing && !shutting_down)
        else {
            return false;
        };
        client.last_active = self.server.keys.clock.coarse();
        client.traffic.add(bytes.len(), 0);
        self.server.stats.traffic.add(bytes.len(), 0);
        if client.mode.contains(Mode::LINK) {
            self.on_link(handle, LinkEvent::Bytes(bytes));
            return false;
        }
        if client.presence == Presence::Probed {
            self.server.probe_answered(handle);
        }
        if self.server.clients[handle].input.is_empty() {
            let consumed = self.run_input(handle, bytes);
            self.queue_input(handle, &bytes[consumed..]);
        } else {
            self.queue_input(handle, bytes);
            self.run_queued_input(handle);
        }
        let has_replies = self.deliver(handle);
        if has_replies {
            self.count_output(handle);
        }
        has_replies
    }

    fn count_output(&mut self, handle: Handle) {
        let client = &mut self.server.clients[handle];
        if !client.origin.is_local() {
            client.traffic.add(0, self.out.bytes.len());
            self.server.stats.traffic.add(0, self.out.bytes.len());
        }
    }

    fn queue_input(&mut self, handle: Handle, bytes: &[u8]) {
        let limit = match self.server.needs_password(handle) {
            true => MAX_UNAUTHENTICATED_INPUT,
            false => self.server.config.client_query_buffer_limit,
        };
        let client = &self.server.clients[handle];
        let queued = client.input.len() - client.input_start + bytes.len();
        let is_over = queued as i64 > limit || self.server.clients.limits.crowds_out(queued);
        let client = &mut self.server.clients[handle];
        if is_over || client.input.try_reserve(bytes.len()).is_err() {
            self.server.stats.input_overruns += 1;
            self.server.close(handle);
        } else {
            client.input.extend_from_slice(bytes);
        }
    }

    fn run_queued_input(&mut self, handle: Handle) {
        let client = &mut self.server.clients[handle];
        let (mut input, mut start) = (std::mem::take(&mut client.input), client.input_start);
        start += self.run_input(handle, &input[start..]);
        // Moving the rest forward only when it is the smaller part keeps a long backlog linear.
        if start > input.len() / 2 {
            input = input.split_off(std::mem::take(&mut start));
        }
        let client = &mut self.server.clients[handle];
        (client.input, client.input_start) = (input, start);
    }

    /// Runs commands for as long as the connection may, and returns how many bytes they took.
    fn run_input(&mut self, handle: Handle, input: &[u8]) -> usize {
        let mut parser = std::mem::take(&mut self.server.clients[handle].parser);
        let (mut consumed, mut previous, mut lookahead) = (0, None, Lookahead::default());
        while let Some(len) = self.next_command(handle, &mut parser, &input[consumed..]) {
            let words = parser.words(&input[consumed..]);
            consumed += len;
            let Some(name) = words.first() else {
                self.server.take_empty_line(handle);
                continue;
            };
            previous = table::find_again(previous, name);
            if previous.is_none() && is_http(name) {
                self.server.clients[handle].closing = true;
                break;
            }
            let client = &mut self.server.clients[handle];
            client.pipelined += 1;
            client.pipelines += u64::from(consumed == len);
            let database = client.database;
            lookahead.step(&self.server, database, &input[consumed..]);
            self.server.execute(handle, previous, &words, &mut self.out);
        }
        self.server.clients[handle].parser = parser;
        if consumed > 0
            && self.server.clients.limit_output(handle, self.out.bytes.len(), &mut self.server.keys.clock)
        {
            self.out.bytes.clear();
        }
        consumed
    }

    #[inline]
    fn next_command(&mut self, handle: Handle, parser: &mut RequestParser, input: &[u8]) -> Option<usize> {
        let authenticated = !self.server.needs_password(handle);
        let client = &mut self.server.clients[handle];
        if input.is_empty()
            || !client.can_run()
            || self.out.bytes.len() + client.outbox.len() >= MAX_UNTAKEN_OUTPUT
        {
            return None;
        }
        let limits = RequestLimits { max_bulk_len: self.server.config.proto_max_bulk_len, authenticated };
        parser.parse(input, limits).unwrap_or_else(|error| {
            self.out.error(&[b"ERR Protocol error: ", &error.0[..]].concat());
            client.closing = true;
            None
        })
    }

    /// Leaves the output where the host can take it at once if nothing is in its way, or else queues it.
    #[inline(always)]
    fn deliver(&mut self, handle: Handle) -> bool {
        let held = self.holds_replies(handle);
        let client = &mut self.server.clients[handle];
        let direct = !held && client.outbox.is_empty();
        if !direct {
            client.outbox.push(&self.out.bytes);
        }
        if held && !client.outbox.is_empty() {
            self.server.clients.mark_held(handle);
        } else if !direct || client.closing || self.out.bytes.len() >= MAX_UNTAKEN_OUTPUT {
            self.server.clients.mark_ready(handle);
        }
        direct && !self.out.bytes.is_empty()
    }

    /// A connection for which [`Engine::output`] now has replies. Empty output means that the connection
    /// has ended, and that the host must disconnect it.
    pub fn next_output(&mut self) -> Option<Handle> {
        if self.server.protocols.has_output {
            self.write_protocol_output();
        }
        while let Some(handle) = self.server.clients.next_ready() {
            self.clear_output();
            // Its output stays here, where its size is known, until the host can take it.
            let client = &self.server.clients[handle];
            if client.congested && !client.closing {
                continue;
            }
            self.run_queued_input(handle);
            let held = self.holds_replies(handle);
            let client = &mut self.server.clients[handle];
            client.outbox.push(&self.out.bytes);
            self.out.bytes = if held { client.outbox.take_released() } else { client.outbox.take_all() };
            let (has_output, waits) = (!self.out.bytes.is_empty(), !client.outbox.is_empty());
            let (closing, has_input) = (client.closing, !client.input.is_empty());
            if waits {
                self.server.clients.mark_held(handle);
            }
            if has_output && (closing || has_input) {
                self.server.clients.mark_ready(handle);
            }
            if has_output || closing && !waits {
                self.count_output(handle);
                return Some(handle);
            }
        }
        None
    }
}
