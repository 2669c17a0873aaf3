//! Reading a redis.conf, the files that it names, and the flags of `minium serve`.

use serde::Serialize;

use super::uncommon::{Standing, UNSUPPORTED};
use super::{Config, Kind, Parameter, foreign};
use crate::resp::{is, split_words};
use crate::server::acl::{BadRule, DEFAULT_USER, User, has_spaces};
use crate::server::constructors::{self, DirectiveCheck};
use crate::table;
use crate::types::glob;

/// More than any real configuration has; a file that includes itself gets here.
const MAX_INCLUDE_DEPTH: usize = 16;

/// The host's files. A relative path starts from `dir`, as Redis changes to that directory on reading it.
pub trait Files {
    fn read(&self, dir: &str, path: &str) -> Result<Vec<u8>, String>;
    /// The names in a directory, sorted.
    fn list(&self, dir: &str, path: &str) -> Result<Vec<String>, String>;
}

/// What the host needs in order to serve.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    /// `None` for no TCP, and 0 for any free port.
    pub port: Option<u16>,
    /// As `port`, for WebSocket.
    pub http_port: Option<u16>,
    /// These three are lists, with spaces between their entries.
    pub bind: String,
    pub allow_origin: String,
    pub allow_host: String,
    pub tls_cert_file: String,
    pub tls_key_file: String,
    pub socket: String,
    /// 0 leaves it to the umask.
    pub socket_mode: u32,
    /// The thread that runs the commands counts as one.
    pub io_threads: u32,
    pub dir: String,
    pub redis_files: RedisFiles,
    /// Whether a connection gets in without a password.
    pub is_open: bool,
    /// The directives that have no effect.
    pub ignored: Vec<String>,
}

/// Where Redis would keep its data in `dir`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RedisFiles {
    pub dump: String,
    pub log_folder: String,
    pub log: String,
    /// What `appendonly` says, if it was given.
    pub prefers_log: Option<bool>,
    /// `aof-load-truncated`.
    pub log_may_be_cut: bool,
}

type Words = Vec<Vec<u8>>;

struct Reader<'a> {
    files: &'a dyn Files,
    config: Config,
    /// `port 0` in a file, where it has Redis's meaning.
    tcp_is_off: bool,
    serves_http: bool,
    socket_mode: u32,
    prefers_log: Option<bool>,
    /// Each with its place. They wait for `acl-pubsub-default`, which may come later.
    user_lines: Vec<(String, Words)>,
    ignored: Vec<String>,
    /// For a sentinel: the check of its lines, and those so far.
    sentinel: Option<(DirectiveCheck, Vec<Words>)>,
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

/// Each line that says something, with its place.
fn directives(path: &str, content: &[u8]) -> Result<Vec<(String, Words)>, String> {
    let lines = content.split(|byte| *byte == b'\n');
    let lines = lines.flat_map(|line| line.trim_ascii_end().split(|byte| *byte == b'\r'));
    let mut found = Vec::new();
    for (index, line) in lines.enumerate() {
        // Not only on the first line, because files get joined.
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        if !line.starts_with(b"#") {
            let place = format!("{path}, line {}", index + 1);
            let words = split_words(line).ok_or_else(|| format!("{place}: unbalanced quotes"))?;
            found.extend((!words.is_empty()).then_some((place, words)));
        }
    }
    Ok(found)
}

impl Reader<'_> {
    fn read_file(&mut self, path: &str, depth: usize) -> Result<(), String> {
        for (place, words) in directives(path, &self.files.read(&text(&self.config.dir), path)?)? {
            let outcome = self.apply(&place, &words, depth);
            outcome.map_err(|cause| format!("{place}: {}: {cause}", text(&words[0])))?;
        }
        Ok(())
    }

    fn include(&mut self, path: &str, depth: usize) -> Result<(), String> {
        if depth > MAX_INCLUDE_DEPTH {
            return Err("the files include each other without end".into());
        }
        let (folder, pattern) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        if !pattern.contains(['*', '?', '[']) {
            return self.read_file(path, depth);
        }
        let names = self.files.list(&text(&self.config.dir), folder)?;
        let is_wanted = |name: &&String| {
            !name.starts_with('.') && glob::matches(pattern.as_bytes(), name.as_bytes(), false)
        };
        names.iter().filter(is_wanted).try_for_each(|name| self.read_file(&format!("{folder}{name}"), depth))
    }

    fn take_sentinel_line(&mut self, words: &[Vec<u8>]) -> Result<(), &'static str> {
        let (check, lines) = self.sentinel.as_mut().ok_or("it is for `minium sentinel` only")?;
        check(Some(words).filter(|words| !words.is_empty()).ok_or("it needs a value")?)?;
        lines.push(words.into());
        Ok(())
    }

    fn disable(&mut self, name: &[u8], new_name: &[u8]) -> Result<(), &'static str> {
        let command = table::find(name).ok_or("there is no such command")?;
        if !new_name.is_empty() {
            return Err(
                "Minium can only disable a command, with \"\" as its new name: use ACL rules to keep it from some users",
            );
        }
        self.config.extras.disabled_commands.push(command.id);
        Ok(())
    }

    fn ignore(&mut self, directive: String) {
        if !self.ignored.contains(&directive) {
            self.ignored.push(directive);
        }
    }

    /// `depth` is 0 for a flag, and 1 for a line of the first file.
    fn apply(&mut self, place: &str, words: &Words, depth: usize) -> Result<(), String> {
        let (name, values) = (foreign::translated(words[0].to_ascii_lowercase()), &words[1..]);
        let parameter = Parameter::find(&name);
        if name == b"appendonly" {
            self.prefers_log = values.first().map(|value| is(value, "yes"));
        }
        match (&name[..], values, parameter) {
            (_, _, None) if foreign::is_safeguard(&name) => {
                if !foreign::is_off(values) {
                    return Err(UNSUPPORTED.into());
                }
            }
            (b"sentinel", ..) => self.take_sentinel_line(values)?,
            (_, [], _) => return Err("it needs a value".into()),
            (b"include", [path], _) => self.include(&text(path), depth + 1)?,
            (b"rename-command", [command, new_name], _) => self.disable(command, new_name)?,
            (b"user", ..) => self.user_lines.push((place.into(), words.clone())),
            (b"appendonly", [value], _) if is(value, "no") && self.config.appendonly => {
                self.ignore("appendonly no (every write is logged, unless --memory is given)".into());
            }
            (_, _, Some(parameter)) => self.set(parameter, values, depth)?,
            _ if foreign::is_tuning(&name) => self.ignore(text(&name)),
            _ => return Err("unknown directive, or wrong number of arguments".into()),
        }
        Ok(())
    }

    fn set(&mut self, parameter: Parameter, values: &[Vec<u8>], depth: usize) -> Result<(), String> {
        let (is_list, is_inert) = match parameter.kind {
            Kind::SavePoints(_) | Kind::OutputLimits(_) | Kind::Primary(_) => (true, false),
            Kind::Uncommon(keeper) => (keeper.takes_list(), keeper.standing() == Standing::Inert),
            _ => (false, false),
        };
        let has_comment = values[1..].iter().any(|word| word.starts_with(b"#"));
        if has_comment
            || values.len() > 1
                && !is_list
                && !matches!(parameter.names, "bind" | "allow-origin" | "allow-host")
        {
            return Err(
                "too many arguments: quote a value that has spaces, and put a comment on its own line".into(),
            );
        }
        let (mut value, earlier_points) = (values.join(&b' '), self.config.save_points.clone());
        let earlier_entries = match parameter.names {
            "allow-origin" => &self.config.allow_origin[..],
            "allow-host" => &self.config.allow_host,
            _ => &[],
        };
        if !earlier_entries.is_empty() && !value.is_empty() {
            value = [earlier_entries, &value].join(&b' ');
        }
        parameter.set(&mut self.config, &value)?;
        self.config.extras.given.push(parameter.names);
        match parameter.names {
            "save" if !value.is_empty() => _ = self.config.save_points.splice(..0, earlier_points),
            "port" => self.tcp_is_off = self.config.port == 0 && depth > 0,
            "http-port" => self.serves_http = self.config.http_port != 0 || depth == 0,
            "dir" if value.is_empty() => return Err("it needs a value".into()),
            "unixsocketperm" => {
                let mode = u32::from_str_radix(&text(&value), 8).ok().filter(|mode| *mode <= 0o777);
                self.socket_mode = mode.ok_or("argument must be an octal number up to 777")?;
            }
            _ if is_inert => self.ignore(parameter.name().into()),
            _ => {}
        }
        Ok(())
    }

    fn read_users(&mut self) -> Result<Vec<User>, String> {
        if !self.config.aclfile.is_empty() {
            if let Some((place, _)) = self.user_lines.first() {
                return Err(format!("{place}: give users here or in the aclfile, not both"));
            }
            let path = text(&self.config.aclfile);
            self.user_lines = directives(&path, &self.files.read(&text(&self.config.dir), &path)?)?;
        }
        let (mut users, all_channels) = (Vec::<User>::new(), self.config.grants_all_channels());
        for (place, words) in &self.user_lines {
            let words: Vec<&[u8]> = words.iter().map(Vec::as_slice).collect();
            let (name, rules) = match &words[..] {
                [keyword, name, rules @ ..] if is(keyword, "user") && !has_spaces(name) => (name, rules),
                _ => return Err(format!("{place}: expected `user NAME RULE...`")),
            };
            if users.iter().any(|user| user.name == *name) {
                return Err(format!("{place}: the user '{}' is declared twice", text(name)));
            }
            users.push(User::new(name, all_channels).with(rules, all_channels).map_err(|bad| match bad {
                // It would put a password in the server's output.
                BadRule::Refused(rule, cause) if rule.starts_with(b"<") => format!("{place}: {cause}"),
                _ => format!("{place}: {}", text(&bad.message())),
            })?);
        }
        Ok(users)
    }
}

/// Reads the file at `path`, if any, and then the flags, each of which is a name and its values.
pub fn read(
    files: &dyn Files,
    path: Option<&str>,
    flags: Vec<Vec<String>>,
    persistent: bool,
    is_sentinel: bool,
) -> Result<(Config, Plan), String> {
    let config = Config {
        port: if is_sentinel { 26379 } else { 6379 },
        bind: b"127.0.0.1".into(),
        ..Config::defaults("node", persistent)
    };
    let mut reader = Reader {
        files,
        config,
        tcp_is_off: false,
        serves_http: false,
        socket_mode: 0,
        prefers_log: None,
        user_lines: Vec::new(),
        ignored: Vec::new(),
        sentinel: None,
    };
    if is_sentinel {
        let check = constructors::registered().sentinel_directives.ok_or("this build has no Sentinel")?;
        reader.sentinel = Some((check(), Vec::new()));
    }
    if let Some(path) = path {
        reader.read_file(path, 1)?;
        reader.config.extras.file = path.into();
    }
    for flag in flags.into_iter().filter(|flag| !flag.is_empty()) {
        let place = format!("--{}", flag[0]);
        let words = flag.into_iter().map(String::into_bytes).collect();
        reader.apply(&place, &words, 0).map_err(|cause| format!("{place}: {cause}"))?;
    }
    let users = reader.read_users()?;
    reader.config.extras.sentinel = reader.sentinel.take().map(|(_, lines)| lines);
    if [is_sentinel, reader.config.cluster_enabled, reader.config.replicaof.is_some()]
        .iter()
        .filter(|it| **it)
        .count()
        > 1
    {
        return Err(
            "a server can be only one of: a sentinel, a cluster's node, a replica by `replicaof`".into()
        );
    }
    let Reader { mut config, tcp_is_off, serves_http, socket_mode, prefers_log, ignored, .. } = reader;
    // It is Redis's default, and so cannot be refused by itself.
    if config.extras.uncommon(b"tls-auth-clients") == Some(b"yes") && !config.tls_cert_file.is_empty() {
        return Err(format!("tls-auth-clients yes: {UNSUPPORTED}"));
    }
    let default_user = users.iter().find(|user| user.name == DEFAULT_USER);
    let plan = Plan {
        port: (!tcp_is_off).then_some(config.port as u16),
        http_port: serves_http.then_some(config.http_port as u16),
        bind: text(&config.bind),
        allow_origin: text(&config.allow_origin),
        allow_host: text(&config.allow_host),
        tls_cert_file: text(&config.tls_cert_file),
        tls_key_file: text(&config.tls_key_file),
        socket: text(&config.unixsocket),
        socket_mode,
        io_threads: text(&config.value_of("io-threads")).parse().unwrap_or(1),
        dir: text(&config.dir),
        redis_files: RedisFiles {
            dump: text(&config.dbfilename),
            log_folder: text(&config.appenddirname),
            log: text(&config.appendfilename),
            prefers_log,
            log_may_be_cut: config.value_of("aof-load-truncated") == b"yes",
        },
        is_open: default_user.map_or(config.requirepass.is_empty(), User::is_open),
        ignored,
    };
    config.extras.users = users;
    config.extras.is_served = true;
    Ok((config, plan))
}
