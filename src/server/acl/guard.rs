//! What the server knows of users who log in with a token. `src/access` asks the host about them.

use std::any::Any;
use std::rc::Rc;

use super::{Context, Grant, Reason, Refusal, User};
use crate::data::Listing;
use crate::resp::{Args, Error, Outcome, Reply};
use crate::server::{Block, Client, ClientRef, Handle, Mode, Server, ServerEvent, StoredCommand, Topic};
use crate::table::Command;

pub enum Vetting {
    Passed,
    /// The running command has been put off, and its handler must return with no reply.
    Waiting,
    Refused(Error),
}

/// Where a method takes no handle, it concerns the current connection, whose user has a [`Grant`].
pub trait Guard: Any {
    /// The last step of admission. Returns `false` for a command that has been put off.
    fn admit(&self, s: &mut Server, command: &'static Command, args: Args) -> Outcome<bool>;

    fn vet(&self, s: &mut Server, command: &'static Command, args: Args, writes: &[StoredCommand])
    -> Vetting;

    /// Counts a command of a script against the user's limits.
    fn charge_script(&self, s: &mut Server, command: &Command, args: Args) -> Outcome;

    /// Answers from the user's own keys.
    fn list(&self, s: &mut Server, listing: Listing, args: Args, out: &mut Reply) -> Outcome;

    /// Comes with every tick of the server.
    fn tick(&self, s: &mut Server);

    /// A connection has ended, or has left its user.
    fn forget(&self, s: &mut Server, handle: Handle);

    /// A connection's login, without its token.
    fn put_to_sleep(&self, s: &Server, handle: Handle) -> Option<Vec<u8>>;

    /// Returns whether the login still holds.
    fn wake(&self, s: &mut Server, handle: Handle, login: &[u8]) -> bool;
}

impl Client {
    /// `None` unless it has logged in through the host's `authenticate`.
    #[inline]
    pub fn grant(&self) -> Option<&Grant> {
        self.user.as_ref()?.grant()
    }

    fn may_keep_listening(&self, grant: &Grant) -> bool {
        let allows = |topic: Topic| {
            let names = &self.subscriptions[topic as usize];
            names.iter().all(|name| grant.may_listen(name.key(), topic == Topic::Pattern))
        };
        !self.mode.intersects(Mode::MONITOR | Mode::SERVER)
            && self.tracking.redirect.is_none()
            && Topic::ALL.into_iter().all(allows)
    }
}

impl Server {
    /// The guard, if the current connection has a [`Grant`].
    #[inline]
    pub fn guard(&self) -> Option<Rc<dyn Guard>> {
        self.acl.guard.as_ref().filter(|_| self.clients[self.current].grant().is_some()).cloned()
    }

    /// Applies the limits of the current connection's user, and the host's `validate`, to writes that the running
    /// command is about to make. After [`Vetting::Waiting`] that command runs again, and must vet the same writes first.
    #[inline]
    pub fn vet(&mut self, command: &'static Command, args: Args, writes: &[StoredCommand]) -> Vetting {
        self.guard().map_or(Vetting::Passed, |guard| guard.vet(self, command, args, writes))
    }

    pub(in crate::server) fn forget_login(&mut self, handle: Handle) {
        if let Some(guard) = self.acl.guard.clone() {
            guard.forget(self, handle);
        }
    }

    /// Gives a connection the rights of a grant. It ends if it receives what that does not allow.
    pub fn give_grant(&mut self, handle: Handle, grant: Grant) {
        let client = &mut self.clients[handle];
        if client.grant() == Some(&grant) {
            return;
        }
        let may_stay = client.may_keep_listening(&grant);
        let keeps_view = client.grant().is_some_and(|old| old.read == grant.read);
        client.set_user(Rc::new(User::with_grant(grant)));
        client.mode.remove(Mode::UNAUTHENTICATED);
        if !may_stay || client.database != 0 {
            return self.close(handle);
        }
        if !keeps_view {
            self.forget_reads(handle);
        }
        self.recheck_block(handle);
        self.notify_protocols(ServerEvent::RightsChanged(handle));
    }

    /// What the connection has watched or cached counts as changed, so that it hears no more of those keys.
    fn forget_reads(&mut self, handle: Handle) {
        let client = &self.clients[handle];
        let reader = ClientRef { handle, id: client.id };
        if !client.watched.is_empty() || !client.watched_searches.is_empty() {
            self.watched.unwatch(&mut self.clients, handle);
            self.clients[handle].mode.insert(Mode::WATCH_BROKEN);
        }
        if self.clients[handle].mode.contains(Mode::TRACKING) {
            self.clients.send_invalidation(&mut self.keys.clock, handle, None);
        }
        // What it read while tracking was on is still noted. A new connection has read nothing.
        if self.clients[handle].commands > 1 {
            for key in self.tracking.readers.names() {
                self.tracking.readers.remove(&key, reader);
            }
        }
    }

    /// Ends a wait for keys that the user may no longer use.
    fn recheck_block(&mut self, handle: Handle) {
        let client = &self.clients[handle];
        let (Some(Block::Keys(block)), Some(user)) = (client.block.as_deref(), &client.user) else {
            return;
        };
        let (command, words) = (block.retry.command, block.retry.words());
        let denial = user.check(command, &words).err();
        let message = denial.map(|it| [b"NOPERM ", &it.message(&user.name, command, &words)[..]].concat());
        drop(words);
        if let Some(message) = message {
            self.unblock(handle, |out| out.error(&message));
        }
    }

    /// The ACL user whose password a token is: the default user's, or `user:password`.
    pub fn owner_of_password<'a>(&self, token: &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
        let named =
            token.iter().position(|byte| *byte == b':').map(|colon| (&token[..colon], &token[colon + 1..]));
        let default = (super::DEFAULT_USER, token);
        // An open default user takes any password, which must not hide a named one.
        let logins =
            if self.acl.default_user().no_password { [named, Some(default)] } else { [Some(default), named] };
        logins.into_iter().flatten().find(|(name, password)| self.acl.accepting(name, password).is_some())
    }

    /// Enters a refused token in ACL LOG, with no part of it.
    pub fn log_refused_token(&mut self) {
        let (object, user) = (b"minium|token".into(), self.client().user_name().into());
        Refusal { reason: Reason::Auth, context: Context::TopLevel, object, user }.record(self);
    }
}
