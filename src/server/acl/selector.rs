//! A set of commands, keys and channels that may be used together.

use super::user::Permissions;
use super::{Denial, Reason, RuleError, SYNTAX, has_spaces};
use crate::resp::Args;
use crate::table::{self, COMMANDS, Categories, ChannelWords, Command, Flags, KeyFlags, keys};
use crate::types::glob;

const UNKNOWN: RuleError = "Unknown command or category name in ACL";
const AFTER_ALL_KEYS: RuleError = "Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid \
    and does not have any effect. Try 'resetkeys' to start with an empty list of patterns";
const AFTER_ALL_CHANNELS: RuleError = "Adding a pattern after the * pattern (or the 'allchannels' flag) is \
    not valid and does not have any effect. Try 'resetchannels' to start with an empty list of channels";

const READ: u8 = 1;
const WRITE: u8 = 2;

#[derive(Clone)]
pub struct Selector {
    /// By command number.
    allowed: Vec<bool>,
    /// Commands that are allowed with this first argument only.
    first_args: Vec<(u16, Vec<u8>)>,
    /// `+@all` or `-@all`, and then each rule that no later one has replaced.
    command_rules: Vec<Vec<u8>>,
    /// Each pattern with its access. `None` for all keys.
    keys: Option<Vec<(u8, Vec<u8>)>>,
    /// `None` for all channels.
    channels: Option<Vec<Vec<u8>>>,
}

/// The words of a command that name channels, and whether they are patterns.
pub(super) fn channels_of<'a>(command: &Command, args: Args<'a>) -> (Args<'a>, bool) {
    match command.channel_words {
        Some(ChannelWords::First) => (&args[1..2], false),
        Some(ChannelWords::All) => (&args[1..], false),
        Some(ChannelWords::Patterns) => (&args[1..], true),
        None => (&[], false),
    }
}

/// Some modules do not declare what they do with a key, which would let a user write where they may only read.
fn with_use(command: &Command, flags: KeyFlags) -> KeyFlags {
    match flags {
        KeyFlags::RO if command.flags.contains(Flags::MODULE) => KeyFlags::ACCESS,
        KeyFlags::RW if command.flags.contains(Flags::MODULE) => KeyFlags::ACCESS | KeyFlags::UPDATE,
        _ => flags,
    }
}

/// The access that a key pattern must grant.
fn access_for(flags: KeyFlags) -> u8 {
    let writes = flags.intersects(KeyFlags::INSERT | KeyFlags::UPDATE | KeyFlags::DELETE);
    u8::from(flags.contains(KeyFlags::ACCESS)) * READ + u8::from(writes) * WRITE
}

impl Selector {
    pub(super) fn new(all_channels: bool) -> Self {
        Self {
            allowed: vec![false; COMMANDS.len()],
            first_args: Vec::new(),
            command_rules: vec![b"-@all".into()],
            keys: Some(Vec::new()),
            channels: (!all_channels).then(Vec::new),
        }
    }

    pub(super) fn unrestricted() -> Self {
        let mut selector = Self { keys: None, ..Self::new(true) };
        selector.reset_commands(true);
        selector
    }

    pub(super) fn apply(&mut self, rule: &[u8]) -> Result<(), RuleError> {
        let lower = rule.to_ascii_lowercase();
        match &lower[..] {
            b"allkeys" | b"~*" => self.keys = None,
            b"resetkeys" => self.keys = Some(Vec::new()),
            b"allchannels" | b"&*" => self.channels = None,
            b"resetchannels" => self.channels = Some(Vec::new()),
            b"allcommands" | b"+@all" => self.reset_commands(true),
            b"nocommands" | b"-@all" => self.reset_commands(false),
            [b'~' | b'%', ..] => self.add_key_pattern(rule)?,
            [b'&', ..] => self.add_channel_pattern(&rule[1..])?,
            [sign @ (b'+' | b'-'), name @ ..] => {
                self.change_commands(name, *sign == b'+')?;
                let is_replaced = |old: &[u8]| matches!(old[1..].strip_prefix(name), Some([] | [b'|', ..]));
                self.command_rules.retain(|old| !is_replaced(old));
                self.command_rules.push(lower);
            }
            _ => return Err(SYNTAX),
        }
        Ok(())
    }

    fn reset_commands(&mut self, allow: bool) {
        self.allowed.fill(allow);
        self.first_args.clear();
        self.command_rules = vec![if allow { b"+@all" } else { b"-@all" }.into()];
    }

    fn set_command(&mut self, command: &Command, allow: bool) {
        self.first_args.retain(|(id, _)| *id != command.id);
        command.subcommands.clone().chain([command.id]).for_each(|id| self.allowed[usize::from(id)] = allow);
    }

    fn change_commands(&mut self, name: &[u8], allow: bool) -> Result<(), RuleError> {
        if let [b'@', name @ ..] = name {
            let category = Categories::named(name).ok_or(UNKNOWN)?;
            let members = COMMANDS.iter().filter(|command| command.categories.contains(category));
            members.for_each(|command| self.set_command(command, allow));
        } else if let Some(command) = table::find_by_full_name(name) {
            self.set_command(command, allow);
        } else {
            let bar = name.iter().rposition(|byte| *byte == b'|').filter(|_| allow).ok_or(UNKNOWN)?;
            match (table::find_by_full_name(&name[..bar]).ok_or(UNKNOWN)?, &name[bar + 1..]) {
                (command, _) if command.is_subcommand() => {
                    return Err("Allowing first-arg of a subcommand is not supported");
                }
                (_, []) => return Err(SYNTAX),
                (command, _) if !command.subcommands.is_empty() => return Err(UNKNOWN),
                (command, first) => self.first_args.push((command.id, first.into())),
            }
        }
        Ok(())
    }

    fn add_key_pattern(&mut self, rule: &[u8]) -> Result<(), RuleError> {
        let patterns = self.keys.as_mut().ok_or(AFTER_ALL_KEYS)?;
        let mut parts = rule.splitn(2, |byte| *byte == b'~');
        let access = match &parts.next().unwrap_or_default().to_ascii_lowercase()[..] {
            b"%r" => READ,
            b"%w" => WRITE,
            b"" | b"%rw" | b"%wr" => READ | WRITE,
            _ => return Err(SYNTAX),
        };
        let pattern = parts.next().unwrap_or_default();
        match patterns.iter_mut().find(|(_, known)| known == pattern) {
            Some((granted, _)) => *granted |= access,
            None if has_spaces(pattern) => return Err(SYNTAX),
            None => patterns.push((access, pattern.into())),
        }
        Ok(())
    }

    fn add_channel_pattern(&mut self, pattern: &[u8]) -> Result<(), RuleError> {
        let patterns = self.channels.as_mut().ok_or(AFTER_ALL_CHANNELS)?;
        if has_spaces(pattern) {
            return Err(SYNTAX);
        }
        if !patterns.iter().any(|known| known == pattern) {
            patterns.push(pattern.into());
        }
        Ok(())
    }

    fn allows_everything(&self) -> bool {
        self.keys.is_none() && self.channels.is_none() && !self.allowed.contains(&false)
    }

    fn covers_all_keys(&self, flags: KeyFlags) -> bool {
        let needed = access_for(flags);
        let covers = |(access, pattern): &(u8, Vec<u8>)| access & needed == needed && pattern == b"*";
        self.keys.as_ref().is_none_or(|patterns| patterns.iter().any(covers))
    }

    fn has_key_patterns(&self) -> bool {
        self.keys.as_ref().is_none_or(|patterns| !patterns.is_empty())
    }

    fn allows_command(&self, command: &Command, args: Args) -> bool {
        let is_first = |word: &[u8]| args.get(1).is_some_and(|first| first.eq_ignore_ascii_case(word));
        self.allowed[usize::from(command.id)]
            || command.flags.contains(Flags::NO_AUTH)
            || self.first_args.iter().any(|(id, word)| *id == command.id && is_first(word))
    }

    /// A subscription to a pattern needs that very pattern.
    pub(super) fn allows_channel(&self, name: &[u8], is_pattern: bool) -> bool {
        let covers = |own: &Vec<u8>| if is_pattern { own == name } else { glob::matches(own, name, false) };
        self.channels.as_ref().is_none_or(|patterns| patterns.iter().any(covers))
    }

    fn check(&self, command: &Command, args: Args) -> Result<(), Denial> {
        if !self.allows_command(command, args) {
            return Err(Denial { reason: Reason::Command, index: 0 });
        }
        if let Some(patterns) = &self.keys {
            for keys::KeyUse { index, flags } in keys::of(command, args).unwrap_or_default() {
                let needed = access_for(with_use(command, flags));
                let mut granting = patterns.iter().filter(|(access, _)| access & needed == needed);
                if !granting.any(|(_, pattern)| glob::matches(pattern, args[index], false)) {
                    return Err(Denial { reason: Reason::Key, index });
                }
            }
        }
        let (channels, are_patterns) = channels_of(command, args);
        let refused = channels.iter().position(|name| !self.allows_channel(name, are_patterns));
        refused.map_or(Ok(()), |place| Err(Denial { reason: Reason::Channel, index: place + 1 }))
    }

    /// The rules for commands, keys and channels, as ACL GETUSER gives them.
    pub fn rules(&self) -> [Vec<u8>; 3] {
        self.rule_lists().map(|rules| rules.join(&b' '))
    }

    pub(super) fn rule_lists(&self) -> [Vec<Vec<u8>>; 3] {
        let key_rule = |(access, pattern): &(u8, Vec<u8>)| {
            [["%R~", "%W~", "~"][usize::from(access - 1)].as_bytes(), pattern].concat()
        };
        let channel_rule = |pattern: &Vec<u8>| [b"&", &pattern[..]].concat();
        let keys = self.keys.as_ref().map_or(vec![b"~*".into()], |all| all.iter().map(key_rule).collect());
        let channels =
            self.channels.as_ref().map_or(vec![b"&*".into()], |all| all.iter().map(channel_rule).collect());
        [self.command_rules.clone(), keys, channels]
    }

    /// The rules that would make this selector again.
    pub(super) fn describe(&self) -> Vec<u8> {
        let [commands, keys, channels] = self.rules();
        let reset = if self.channels.is_some() { b"resetchannels".into() } else { Vec::new() };
        let mut parts = vec![keys, reset, channels, commands];
        parts.retain(|part| !part.is_empty());
        parts.join(&b' ')
    }
}

/// The globs of the keys that may be read, and written. A selector counts only if some command of its own does that.
pub(super) fn key_patterns(selectors: &[Selector]) -> [Vec<Vec<u8>>; 2] {
    [(READ, Flags::READONLY), (WRITE, Flags::WRITE)].map(|(access, flag)| {
        let has_access = |command: &&Command| {
            let mut specs = command.key_specs.iter();
            command.flags.contains(flag)
                && specs.any(|it| access_for(with_use(command, it.flags)) & access != 0)
        };
        let mut globs = Vec::new();
        for selector in selectors {
            if !COMMANDS.iter().filter(has_access).any(|it| selector.allowed[usize::from(it.id)]) {
                continue;
            }
            let Some(patterns) = &selector.keys else { return vec![b"*".into()] };
            globs.extend(patterns.iter().filter(|it| it.0 & access != 0).map(|it| it.1.clone()));
        }
        globs
    })
}

/// All of a user's selectors. There is at least one.
pub(super) struct Selectors(pub Vec<Selector>);

impl Permissions for Selectors {
    fn allows_everything(&self) -> bool {
        self.0[0].allows_everything()
    }

    /// One selector must allow all of the command. Otherwise the denial is that of the one that got furthest.
    fn check(&self, command: &Command, args: Args) -> Result<(), Denial> {
        let mut furthest = Denial { reason: Reason::Command, index: 0 };
        for selector in &self.0 {
            furthest = furthest.max(match selector.check(command, args) {
                Ok(()) if self.grants_all_keys(selector, command.all_keys) => return Ok(()),
                Ok(()) => Denial::ALL_KEYS,
                Err(denial) => denial,
            });
        }
        Err(furthest)
    }

    fn allows_reading_any_key(&self, command: &Command, args: Args) -> bool {
        self.0.iter().any(|it| it.covers_all_keys(KeyFlags::ACCESS) && it.check(command, args).is_ok())
    }

    fn allows_reading(&self, key: &[u8], command: &Command) -> bool {
        let grants =
            |(access, pattern): &(u8, Vec<u8>)| access & READ != 0 && glob::matches(pattern, key, false);
        self.0.iter().any(|it| {
            it.allowed[usize::from(command.id)] && it.keys.as_ref().is_none_or(|keys| keys.iter().any(grants))
        })
    }
}

impl Selectors {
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
        !self.0.iter().any(Selector::has_key_patterns)
            || self.0.iter().any(|other| other.covers_all_keys(flags))
    }
}
