//! Users, logging in, and whether a connection may run a command.
//!
//! A store needs only this file and `user` until someone gives it a rule. `rules` and `selector` are reached through a
//! user that they have made.

mod grant;
mod guard;
mod log;
mod rules;
mod selector;
mod user;

use std::rc::Rc;

pub use grant::{Grant, RESERVED_KEYS, UserLimits, is_write, literal_prefix};
pub use guard::{Guard, Vetting};
use log::{Log, Refusal};
pub use rules::{BadRule, StoredUser};
pub use selector::Selector;
pub use user::User;

use super::{Client, Handle, Mode, Server, ServerEvent, Topic};
use crate::resp::{Args, Error, Outcome, until_nul};
use crate::table::{COMMANDS, Command, Traits};

pub const DEFAULT_USER: &[u8] = b"default";

type RuleError = &'static str;
const SYNTAX: RuleError = "Syntax error";

pub fn has_spaces(text: &[u8]) -> bool {
    text.iter().any(|byte| matches!(byte, 0 | b' ' | b'\t'..=b'\r'))
}

pub fn hex(bytes: &[u8]) -> Vec<u8> {
    let digit = |value: u8| b"0123456789abcdef"[usize::from(value)];
    bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]).collect()
}

/// Where a command comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    TopLevel,
    Multi,
    Lua,
}

/// In the order in which a command is checked.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Auth,
    Command,
    Key,
    Channel,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Denial {
    pub reason: Reason,
    /// The place of the key or channel among the command's words.
    index: usize,
}

impl Denial {
    /// The command concerns every key, and the user's patterns cover only some.
    const ALL_KEYS: Self = Self { reason: Reason::Key, index: 0 };

    fn object<'a>(self, command: &Command, args: Args<'a>) -> &'a [u8] {
        match self {
            Self::ALL_KEYS => b"*",
            Self { reason: Reason::Command, .. } => command.name.as_bytes(),
            Self { index, .. } => args[index],
        }
    }

    /// Names the key or channel, as only an administrator is told.
    pub fn in_full(self, user: &[u8], command: &Command, args: Args) -> Vec<u8> {
        if self == Self::ALL_KEYS {
            let cause = b" has no permissions to access all keys, which the '";
            return [b"User ", user, cause, command.name.as_bytes(), b"' command needs"].concat();
        }
        let (verb, noun): (&[u8], &[u8]) = match self.reason {
            Reason::Key => (b"access the '", b"' key"),
            Reason::Channel => (b"access the '", b"' channel"),
            _ => (b"run the '", b"' command"),
        };
        [b"User ", user, b" has no permissions to ", verb, self.object(command, args), noun].concat()
    }

    /// What the refused user is told, after a code such as `NOPERM`.
    pub fn message(self, user: &[u8], command: &Command, args: Args) -> Vec<u8> {
        match self.reason {
            Reason::Key if self != Self::ALL_KEYS => b"No permissions to access a key".into(),
            Reason::Channel => b"No permissions to access a channel".into(),
            _ => self.in_full(user, command, args),
        }
    }
}

#[derive(Default)]
pub struct Acl {
    /// Sorted by name. A change replaces a user, here and in each of its connections.
    pub users: Vec<Rc<User>>,
    pub log: Log,
    /// It is there if the host has an `authenticate`.
    pub guard: Option<Rc<dyn Guard>>,
    /// When the guard needs a tick.
    pub guard_due: Option<i64>,
}

impl Acl {
    fn place_of(&self, name: &[u8]) -> Result<usize, usize> {
        self.users.binary_search_by(|user| user.name[..].cmp(name))
    }

    pub fn user(&self, name: &[u8]) -> Option<&Rc<User>> {
        self.place_of(name).ok().map(|index| &self.users[index])
    }

    pub fn default_user(&self) -> &Rc<User> {
        self.user(DEFAULT_USER).expect("the default user cannot be deleted")
    }

    /// Whether a connection is the default user without logging in.
    pub fn is_open(&self) -> bool {
        self.guard.is_none() && self.default_user().is_open()
    }

    /// Where tokens are taken, nobody gets in without a secret.
    fn accepting(&self, name: &[u8], password: &[u8]) -> Option<&Rc<User>> {
        self.user(name).filter(|user| user.accepts(password) && !(user.no_password && self.guard.is_some()))
    }

    /// Adds or replaces a user, and leaves its connections and its stored form as they are.
    pub(super) fn insert(&mut self, user: User) -> Rc<User> {
        let user = Rc::new(user);
        match self.place_of(&user.name) {
            Ok(index) => self.users[index] = user.clone(),
            Err(index) => self.users.insert(index, user.clone()),
        }
        user
    }

    pub(super) fn remove(&mut self, name: &[u8]) -> Option<Rc<User>> {
        self.place_of(name).ok().map(|index| self.users.remove(index))
    }
}

impl Client {
    pub fn user_name(&self) -> &[u8] {
        self.user.as_ref().map_or(DEFAULT_USER, |user| &user.name)
    }

    pub(super) fn set_user(&mut self, user: Rc<User>) {
        self.mode.set(Mode::RESTRICTED, user.is_restricted());
        self.user = Some(user);
    }

    fn keeps_its_channels_as(&self, user: &User) -> bool {
        let selectors = user.selectors();
        Topic::ALL.into_iter().all(|topic| {
            self.subscriptions[topic as usize]
                .iter()
                .all(|name| selectors.iter().any(|it| it.allows_channel(name.key(), topic == Topic::Pattern)))
        })
    }

    fn context(&self) -> Context {
        if self.mode.contains(Mode::MULTI) { Context::Multi } else { Context::TopLevel }
    }
}

impl Server {
    /// Whether the current connection may run a command that has the right arity. A refusal enters ACL LOG.
    #[inline]
    pub fn check_permission(
        &mut self,
        command: &Command,
        args: Args,
        context: Context,
    ) -> Result<(), Denial> {
        if self.client().mode.contains(Mode::RESTRICTED) {
            self.check_user(command, args, context)
        } else {
            Ok(())
        }
    }

    fn check_user(&mut self, command: &Command, args: Args, context: Context) -> Result<(), Denial> {
        let Some(user) = self.client().user.clone() else { return Ok(()) };
        let Err(denial) = user.check_in(context, command, args) else { return Ok(()) };
        let object = denial.object(command, args).into();
        Refusal { reason: denial.reason, context, object, user: user.name.clone() }.record(self);
        Err(denial)
    }

    /// [`Server::check_permission`] for a command that the connection itself sent.
    pub fn authorize(&mut self, command: &Command, args: Args) -> Outcome {
        let context = self.client().context();
        self.check_permission(command, args, context).map_err(|denial| {
            Error::join(&[b"NOPERM ", &denial.message(self.client().user_name(), command, args)])
        })
    }

    /// `command_word` is how the connection spelt AUTH or HELLO.
    pub fn log_in(&mut self, command_word: &[u8], name: &[u8], password: &[u8]) -> Outcome {
        let Some(user) = self.acl.accepting(name, password).cloned() else {
            let (context, object) = (self.client().context(), until_nul(command_word).into());
            Refusal { reason: Reason::Auth, context, object, user: name.into() }.record(self);
            return Err("WRONGPASS invalid username-password pair or user is disabled.".into());
        };
        self.forget_login(self.current);
        self.client().set_user(user);
        self.client().mode.remove(Mode::UNAUTHENTICATED);
        if !self.may_keep_streaming(self.current) {
            self.close(self.current);
        }
        self.notify_protocols(ServerEvent::RightsChanged(self.current));
        Ok(())
    }

    /// A replica or a monitor gets every write long after its command was checked. So that command is checked
    /// again whenever the connection's rights change.
    fn may_keep_streaming(&self, handle: Handle) -> bool {
        let client = &self.clients[handle];
        let allows = |traits| {
            let Some(user) = &client.user else { return true };
            COMMANDS.iter().any(|it| it.has(traits) && user.check(it, &[it.name.as_bytes()]).is_ok())
        };
        (!client.mode.contains(Mode::REPLICA) || allows(Traits::STARTS_REPLICA))
            && (!client.mode.contains(Mode::MONITOR) || allows(Traits::STARTS_MONITOR))
    }

    /// Gives a connection the rights of one that has just come from outside.
    pub(super) fn log_out(&mut self, handle: Handle) {
        let (client, user) = (&mut self.clients[handle], self.acl.default_user());
        client.mode.set(Mode::UNAUTHENTICATED, !self.acl.is_open());
        client.set_user(user.clone());
    }

    #[inline]
    pub fn needs_password(&self, handle: Handle) -> bool {
        self.clients[handle].mode.contains(Mode::UNAUTHENTICATED) && !self.acl.is_open()
    }

    /// A token's user may have the same name, and is another.
    fn connections_of(&self, name: &[u8]) -> Vec<Handle> {
        let is_it = |user: &Rc<User>| user.name == name && user.grant().is_none();
        self.clients.matching(|client| client.user.as_ref().is_some_and(is_it))
    }

    /// Adds or replaces a user. Those of its connections that receive what it no longer allows end.
    pub fn put_user(&mut self, user: User) {
        self.reconfigurations += 1;
        let user = self.acl.insert(user);
        self.store_user(&user.name);
        for handle in self.connections_of(&user.name) {
            self.clients[handle].set_user(user.clone());
            if !self.clients[handle].keeps_its_channels_as(&user) || !self.may_keep_streaming(handle) {
                self.close(handle);
            }
            self.notify_protocols(ServerEvent::RightsChanged(handle));
        }
    }

    /// Ends the user's connections too. Returns whether there was such a user.
    pub fn delete_user(&mut self, name: &[u8]) -> bool {
        self.reconfigurations += 1;
        for handle in self.connections_of(name) {
            self.close(handle);
        }
        let existed = self.acl.remove(name).is_some();
        if existed {
            self.store_user(name);
        }
        existed
    }
}
