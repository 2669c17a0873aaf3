//! A user: how it logs in, and what it may do.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{DEFAULT_USER, Denial, Reason, RuleError, SYNTAX, Selector, hex};
use crate::resp::{Args, split_words, until_nul};
use crate::table::{Command, KeyFlags};

#[derive(Clone)]
pub struct User {
    pub name: Vec<u8>,
    enabled: bool,
    /// Any password will do.
    pub no_password: bool,
    /// Only shown: every payload is checked here.
    skips_sanitizing: bool,
    /// SHA-256, in hexadecimal.
    pub password_hashes: Vec<Vec<u8>>,
    /// The first holds the rules that were given outside parentheses.
    pub selectors: Vec<Selector>,
}

/// A user without its name, as it is stored. Its line would not do: a rule may hold a quote, a space or a parenthesis.
#[derive(Serialize, Deserialize)]
pub struct StoredUser {
    /// The rules for logging in, and then those of each selector.
    rules: Vec<Vec<Vec<u8>>>,
}

/// A rule that cannot be applied.
pub enum BadRule {
    Unclosed(Vec<u8>),
    Refused(Vec<u8>, RuleError),
}

impl BadRule {
    pub fn message(&self) -> Vec<u8> {
        match self {
            Self::Unclosed(rule) => {
                [b"Unmatched parenthesis in acl selector starting at '", until_nul(rule), b"'."].concat()
            }
            Self::Refused(rule, cause) => {
                [b"Error in ACL SETUSER modifier '", until_nul(rule), b"': ", cause.as_bytes()].concat()
            }
        }
    }
}

fn hash_of(password: &[u8]) -> Vec<u8> {
    hex(&Sha256::digest(password))
}

fn valid_hash(text: &[u8]) -> Result<Vec<u8>, RuleError> {
    let valid = text.len() == 64 && text.iter().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
    valid.then(|| text.to_vec()).ok_or(
        "The password hash must be exactly 64 characters and contain only lowercase hexadecimal characters",
    )
}

/// Makes one rule of each selector that is spread over several words.
fn join_selectors(mut words: Args) -> Result<Vec<Vec<u8>>, BadRule> {
    let mut rules = Vec::new();
    while let Some(first) = words.first() {
        let closing = words.iter().position(|word| !first.starts_with(b"(") || word.ends_with(b")"));
        let (rule, rest) = words.split_at(closing.ok_or_else(|| BadRule::Unclosed(first.to_vec()))? + 1);
        rules.push(rule.join(&b' '));
        words = rest;
    }
    Ok(rules)
}

impl User {
    /// Off, and allowed nothing. Here and below, `all_channels` is what `acl-pubsub-default` says.
    pub fn new(name: &[u8], all_channels: bool) -> Self {
        Self {
            name: name.into(),
            enabled: false,
            no_password: false,
            skips_sanitizing: false,
            password_hashes: Vec::new(),
            selectors: vec![Selector::new(all_channels)],
        }
    }

    /// The default user as it starts.
    pub fn standard(password: &[u8]) -> Self {
        let rules: Args = &[b"on", b"allkeys", b"allcommands"];
        let mut user = Self::new(DEFAULT_USER, true).with(rules, true).ok().expect("the rules are valid");
        user.set_only_password(password);
        user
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

    pub fn to_stored(&self) -> StoredUser {
        let mut login: Vec<Vec<u8>> = self.flags().into_iter().map(Vec::from).collect();
        login.extend(self.password_hashes.iter().map(|hash| [b"#", &hash[..]].concat()));
        let mut rules = vec![login];
        rules.extend(self.selectors.iter().map(|selector| selector.rule_lists().concat()));
        StoredUser { rules }
    }

    /// A rule can fail only by naming a command that this version lacks, and can then be left out.
    pub fn from_stored(name: &[u8], StoredUser { rules }: StoredUser) -> Self {
        let mut user = Self::new(name, false);
        user.selectors.resize(rules.len().max(2) - 1, Selector::new(false));
        let Some((login, selectors)) = rules.split_first() else { return user };
        for rule in login {
            _ = user.apply(rule, false);
        }
        for (selector, rules) in user.selectors.iter_mut().zip(selectors) {
            for rule in rules {
                _ = selector.apply(rule);
            }
        }
        user
    }

    pub fn with(mut self, rules: Args, all_channels: bool) -> Result<Self, BadRule> {
        for rule in join_selectors(rules)? {
            self.apply(&rule, all_channels).map_err(|cause| BadRule::Refused(rule, cause))?;
        }
        Ok(self)
    }

    fn apply(&mut self, rule: &[u8], all_channels: bool) -> Result<(), RuleError> {
        match &rule.to_ascii_lowercase()[..] {
            b"" => {}
            b"on" => self.enabled = true,
            b"off" => self.enabled = false,
            b"sanitize-payload" => self.skips_sanitizing = false,
            b"skip-sanitize-payload" => self.skips_sanitizing = true,
            b"nopass" => self.set_only_password(b""),
            b"resetpass" => (self.no_password, self.password_hashes) = (false, Vec::new()),
            b"clearselectors" => self.selectors.truncate(1),
            b"reset" => *self = Self::new(&self.name, all_channels),
            [b'>', ..] => self.add_hash(hash_of(&rule[1..])),
            [b'#', ..] => self.add_hash(valid_hash(&rule[1..])?),
            [b'<', ..] => self.remove_hash(&hash_of(&rule[1..]))?,
            [b'!', ..] => self.remove_hash(&valid_hash(&rule[1..])?)?,
            [b'(', .., b')'] => {
                let mut selector = Selector::new(all_channels);
                for inner in split_words(&rule[1..rule.len() - 1]).ok_or(SYNTAX)? {
                    selector.apply(&inner)?;
                }
                self.selectors.push(selector);
            }
            _ => self.selectors[0].apply(rule)?,
        }
        Ok(())
    }

    fn add_hash(&mut self, hash: Vec<u8>) {
        self.no_password = false;
        if !self.password_hashes.contains(&hash) {
            self.password_hashes.push(hash);
        }
    }

    fn remove_hash(&mut self, hash: &[u8]) -> Result<(), RuleError> {
        let index = self.password_hashes.iter().position(|known| known == hash);
        self.password_hashes
            .remove(index.ok_or("The password you are trying to remove from the user does not exist")?);
        Ok(())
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

    /// One selector must allow all of the command. Otherwise the denial is that of the one that got furthest.
    pub fn check(&self, command: &Command, args: Args) -> Result<(), Denial> {
        let mut furthest = Denial { reason: Reason::Command, index: 0 };
        for selector in &self.selectors {
            furthest = furthest.max(match selector.check(command, args) {
                Ok(()) if self.grants_all_keys(selector, command.all_keys) => return Ok(()),
                Ok(()) => Denial::ALL_KEYS,
                Err(denial) => denial,
            });
        }
        Err(furthest)
    }

    /// Whether the selector that allows a command also allows what it does to keys that it does not name.
    ///
    /// The usual user of a Redis replica has no key pattern at all, so there the command alone is enough. But it
    /// must not be a way round the patterns of the user's other selectors.
    fn grants_all_keys(&self, selector: &Selector, flags: KeyFlags) -> bool {
        if flags.is_empty() {
            return true;
        }
        if selector.has_key_patterns() {
            return selector.covers_all_keys(flags);
        }
        !self.selectors.iter().any(Selector::has_key_patterns)
            || self.selectors.iter().any(|other| other.covers_all_keys(flags))
    }

    pub fn flags(&self) -> Vec<&'static str> {
        let mut flags = vec![if self.enabled { "on" } else { "off" }];
        flags.extend(self.no_password.then_some("nopass"));
        flags.push(if self.skips_sanitizing { "skip-sanitize-payload" } else { "sanitize-payload" });
        flags
    }

    /// The user's line in ACL LIST and in an ACL file.
    pub fn describe(&self) -> Vec<u8> {
        let mut line = [b"user ", &self.name[..], b" ", self.flags().join(" ").as_bytes()].concat();
        self.password_hashes.iter().for_each(|hash| line.extend([b" #", &hash[..]].concat()));
        for (index, selector) in self.selectors.iter().enumerate() {
            let (before, after) = if index == 0 { (" ", "") } else { (" (", ")") };
            line.extend([before.as_bytes(), &selector.describe(), after.as_bytes()].concat());
        }
        line
    }
}
