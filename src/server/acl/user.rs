//! A user: how it logs in, and what it may do.

use std::any::Any;
use std::rc::Rc;

use sha2::{Digest, Sha256};

use super::{Context, DEFAULT_USER, Denial, Grant, hex};
use crate::resp::Args;
use crate::table::Command;

#[derive(Clone)]
pub struct User {
    pub name: Vec<u8>,
    pub(super) enabled: bool,
    /// Any password will do.
    pub no_password: bool,
    /// Only shown: every payload is checked here.
    pub(super) skips_sanitizing: bool,
    /// SHA-256, in hexadecimal.
    pub password_hashes: Vec<Vec<u8>>,
    /// `None` for a default user that no rule has changed, and that may therefore do everything.
    pub(super) permissions: Option<Rc<dyn Permissions>>,
}

/// The commands, keys and channels that a user may use. Only applying rules, or a token, makes one.
pub(super) trait Permissions: Any {
    fn allows_everything(&self) -> bool;

    fn check(&self, command: &Command, args: Args) -> Result<(), Denial>;

    fn check_in_script(&self, command: &Command, args: Args) -> Result<(), Denial> {
        self.check(command, args)
    }

    /// For a command that reads keys which its words do not name, as SORT does with a pattern.
    fn allows_reading_any_key(&self, command: &Command, args: Args) -> bool;

    /// For a search, which shows only such keys.
    fn allows_reading(&self, key: &[u8], command: &Command) -> bool;

    fn grant(&self) -> Option<&Grant> {
        None
    }
}

pub(super) fn hash_of(password: &[u8]) -> Vec<u8> {
    hex(&Sha256::digest(password))
}

impl User {
    /// The default user as it starts.
    pub fn standard(password: &[u8]) -> Self {
        let mut user = Self {
            name: DEFAULT_USER.into(),
            enabled: true,
            no_password: true,
            skips_sanitizing: false,
            password_hashes: Vec::new(),
            permissions: None,
        };
        user.set_only_password(password);
        user
    }

    /// It is not among the ACL's users, and no password is its own.
    pub(super) fn with_grant(grant: Grant) -> Self {
        let name = grant.user.clone();
        Self { name, no_password: false, permissions: Some(Rc::new(grant)), ..Self::standard(b"") }
    }

    /// `None` for a user of the ACL.
    #[inline]
    pub fn grant(&self) -> Option<&Grant> {
        self.permissions.as_ref()?.grant()
    }

    /// The globs of the keys that it may read, and of those that it may write.
    pub fn key_patterns(&self) -> [Vec<Vec<u8>>; 2] {
        match self.grant() {
            Some(grant) => [grant.read.clone(), grant.write.clone()],
            None => super::selector::key_patterns(&self.selectors()),
        }
    }

    /// The functions to which it is limited.
    pub fn functions(&self) -> Option<&[Vec<u8>]> {
        self.grant()?.functions.as_deref()
    }

    pub fn max_write_bytes(&self) -> usize {
        self.grant().map_or(usize::MAX, |grant| grant.limits.write_bytes as usize)
    }

    pub fn is_enabled(&self) -> bool {
        self.enabled
    }

    /// An empty one means that none is needed.
    pub fn set_only_password(&mut self, password: &[u8]) {
        self.no_password = password.is_empty();
        self.password_hashes = if self.no_password { Vec::new() } else { vec![hash_of(password)] };
    }

    pub fn take_passwords_of(&mut self, other: &Self) {
        self.no_password = other.no_password;
        self.password_hashes.clone_from(&other.password_hashes);
    }

    /// Whether a connection is this user without logging in.
    pub fn is_open(&self) -> bool {
        self.enabled && self.no_password
    }

    /// Takes as long for a near miss as for a wild guess.
    pub(super) fn accepts(&self, password: &[u8]) -> bool {
        let given = hash_of(password);
        let difference = |known: &Vec<u8>| known.iter().zip(&given).fold(0, |all, (a, b)| all | (a ^ b));
        let is_known = self.password_hashes.iter().any(|known| std::hint::black_box(difference(known)) == 0);
        self.enabled && (self.no_password || is_known)
    }

    pub fn check(&self, command: &Command, args: Args) -> Result<(), Denial> {
        self.permissions.as_ref().map_or(Ok(()), |it| it.check(command, args))
    }

    pub fn check_in(&self, context: Context, command: &Command, args: Args) -> Result<(), Denial> {
        match &self.permissions {
            Some(permissions) if context == Context::Lua => permissions.check_in_script(command, args),
            _ => self.check(command, args),
        }
    }

    pub fn may_read_any_key(&self, command: &Command, args: Args) -> bool {
        self.permissions.as_ref().is_none_or(|it| it.allows_reading_any_key(command, args))
    }

    pub fn may_read(&self, key: &[u8], command: &Command) -> bool {
        self.permissions.as_ref().is_none_or(|it| it.allows_reading(key, command))
    }

    pub(super) fn is_restricted(&self) -> bool {
        self.permissions.as_ref().is_some_and(|it| !it.allows_everything())
    }
}
