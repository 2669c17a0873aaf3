//! Making a user from ACL rules, and giving its rules back.

use std::any::Any;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::selector::{Selector, Selectors};
use super::user::{User, hash_of};
use super::{RuleError, SYNTAX};
use crate::resp::{Args, split_words, until_nul};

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
            permissions: Some(Rc::new(Selectors(vec![Selector::new(all_channels)]))),
        }
    }

    /// A copy. The first holds the rules that were given outside parentheses.
    pub fn selectors(&self) -> Vec<Selector> {
        let given = self.permissions.as_deref().and_then(|it| (it as &dyn Any).downcast_ref::<Selectors>());
        given.map_or_else(|| vec![Selector::unrestricted()], |it| it.0.clone())
    }

    fn with_selectors(self, selectors: Vec<Selector>) -> Self {
        Self { permissions: Some(Rc::new(Selectors(selectors))), ..self }
    }

    pub fn to_stored(&self) -> StoredUser {
        let mut login: Vec<Vec<u8>> = self.flags().into_iter().map(Vec::from).collect();
        login.extend(self.password_hashes.iter().map(|hash| [b"#", &hash[..]].concat()));
        let mut rules = vec![login];
        rules.extend(self.selectors().iter().map(|selector| selector.rule_lists().concat()));
        StoredUser { rules }
    }

    /// A rule can fail only by naming a command that this version lacks, and can then be left out.
    pub fn from_stored(name: &[u8], StoredUser { rules }: StoredUser) -> Self {
        let mut user = Self::new(name, false);
        let mut selectors = vec![Selector::new(false); rules.len().max(2) - 1];
        let Some((login, of_selectors)) = rules.split_first() else { return user };
        for rule in login {
            _ = user.apply(rule, &mut selectors, false);
        }
        for (selector, rules) in selectors.iter_mut().zip(of_selectors) {
            for rule in rules {
                _ = selector.apply(rule);
            }
        }
        user.with_selectors(selectors)
    }

    pub fn with(mut self, rules: Args, all_channels: bool) -> Result<Self, BadRule> {
        let mut selectors = self.selectors();
        for rule in join_selectors(rules)? {
            self.apply(&rule, &mut selectors, all_channels).map_err(|cause| BadRule::Refused(rule, cause))?;
        }
        Ok(self.with_selectors(selectors))
    }

    fn apply(
        &mut self,
        rule: &[u8],
        selectors: &mut Vec<Selector>,
        all_channels: bool,
    ) -> Result<(), RuleError> {
        match &rule.to_ascii_lowercase()[..] {
            b"" => {}
            b"on" => self.enabled = true,
            b"off" => self.enabled = false,
            b"sanitize-payload" => self.skips_sanitizing = false,
            b"skip-sanitize-payload" => self.skips_sanitizing = true,
            b"nopass" => self.set_only_password(b""),
            b"resetpass" => {
                self.no_password = false;
                self.password_hashes.clear();
            }
            b"clearselectors" => selectors.truncate(1),
            b"reset" => {
                *self = Self::new(&self.name, all_channels);
                *selectors = self.selectors();
            }
            [b'>', ..] => self.add_hash(hash_of(&rule[1..])),
            [b'#', ..] => self.add_hash(valid_hash(&rule[1..])?),
            [b'<', ..] => self.remove_hash(&hash_of(&rule[1..]))?,
            [b'!', ..] => self.remove_hash(&valid_hash(&rule[1..])?)?,
            [b'(', .., b')'] => {
                let mut selector = Selector::new(all_channels);
                for inner in split_words(&rule[1..rule.len() - 1]).ok_or(SYNTAX)? {
                    selector.apply(&inner)?;
                }
                selectors.push(selector);
            }
            _ => selectors[0].apply(rule)?,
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
        for (index, selector) in self.selectors().iter().enumerate() {
            let (before, after) = if index == 0 { (" ", "") } else { (" (", ")") };
            line.extend([before.as_bytes(), &selector.describe(), after.as_bytes()].concat());
        }
        line
    }
}
