//! Turns the command table, which `src/commands/table/README.md` describes, into the records that `src/table`
//! includes, and the list of their handlers.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Deserialize;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The fields of a record that the engine needs.
#[derive(Deserialize)]
struct Record {
    summary: String,
    #[serde(default)]
    syntax: String,
    arity: i8,
    reply: Option<String>,
    #[serde(default)]
    flags: String,
    #[serde(default)]
    categories: String,
    #[serde(default)]
    tips: String,
    #[serde(default)]
    keys: Vec<String>,
    #[serde(default)]
    all_keys: String,
    #[serde(default)]
    quick_if_small: bool,
    #[serde(default)]
    traits: String,
    scope: Option<String>,
    secrets: Option<String>,
    channel_words: Option<String>,
    script_word: Option<String>,
    effect: Option<String>,
    inverse: Option<String>,
    part: Option<String>,
}

/// The fields of a part in `src/parts.toml` that the engine needs.
#[derive(Deserialize)]
struct Part {
    name: String,
    #[serde(default)]
    groups: Vec<String>,
}

#[derive(Deserialize)]
struct PartsFile {
    part: Vec<Part>,
}

struct Entry {
    name: String,
    group: String,
    record: Record,
}

impl Entry {
    /// The one that has its handler. A container with none is in the core.
    fn part<'a>(&'a self, parts: &'a [Part]) -> &'a str {
        let of_group =
            parts.iter().find(|part| self.record.reply.is_some() && part.groups.contains(&self.group));
        self.record.part.as_deref().or(of_group.map(|part| &*part.name)).unwrap_or(CORE)
    }

    fn container(&self) -> Option<&str> {
        self.name.split_once('|').map(|(container, _)| container)
    }
}

const PARTS: &str = "src/parts.toml";
const CORE: &str = "core";

/// The crate's own tests add a value type, to show that one folder is enough.
const TEST_TYPE: &str = "tests/value-type/tally/commands.toml";

fn main() -> Result<()> {
    let mut files = table_files("src/commands/table")?;
    files.extend(table_files("src/datatypes")?);
    println!("cargo::rerun-if-changed={PARTS}");
    let parts = toml::from_str::<PartsFile>(&fs::read_to_string(PARTS)?)?.part;
    write("parts.rs", render_parts(&parts)?)?;
    write("part_exports.rs", render_part_exports(&parts)?)?;
    generate(&files, &parts, "")?;
    // A package that is built from its sources need not have the tests.
    if Path::new(TEST_TYPE).exists() {
        println!("cargo::rerun-if-changed={TEST_TYPE}");
        files.push(TEST_TYPE.into());
        generate(&files, &parts, "test_")?;
    }
    Ok(())
}

/// Each `<group>.toml` and `<group>/commands.toml` in a folder.
fn table_files(folder: &str) -> Result<Vec<PathBuf>> {
    println!("cargo::rerun-if-changed={folder}");
    let mut files = Vec::new();
    for item in fs::read_dir(folder)? {
        let path = item?.path();
        files.push(if path.is_dir() { path.join("commands.toml") } else { path });
    }
    files.retain(|file| file.extension().is_some_and(|it| it == "toml") && file.exists());
    Ok(files)
}

fn write(name: &str, code: String) -> Result<()> {
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join(name), code)?)
}

fn generate(files: &[PathBuf], parts: &[Part], prefix: &str) -> Result<()> {
    let mut entries = Vec::new();
    for file in files {
        entries.extend(read_group(file).map_err(|error| format!("{}: {error}", file.display()))?);
    }
    entries.sort_by_key(|entry| (entry.container().is_some(), entry.name.clone()));
    write(&format!("{prefix}commands.rs"), render(&entries, parts)?)?;
    write(&format!("{prefix}help.txt"), render_help(&entries))?;
    write(&format!("{prefix}handlers.rs"), render_handlers(&entries, parts)?)
}

fn read_group(file: &Path) -> Result<Vec<Entry>> {
    let named = if file.ends_with("commands.toml") { file.parent() } else { Some(file) };
    let group = named.and_then(|path| path.file_stem()?.to_str()).ok_or("it names no group")?;
    let records: BTreeMap<String, Record> = toml::from_str(&fs::read_to_string(file)?)?;
    Ok(records.into_iter().map(|(name, record)| Entry { name, group: group.into(), record }).collect())
}

/// Tells tables apart that give commands other numbers. It is FNV-1a of the names, as in scripts/table/methods.mjs.
fn table_id(entries: &[Entry]) -> u32 {
    let bytes = entries.iter().flat_map(|entry| entry.name.bytes().chain([b'\n']));
    bytes.fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

fn render(entries: &[Entry], parts: &[Part]) -> Result<String> {
    let top_level = entries.iter().filter(|entry| entry.container().is_none()).count();
    let mut code = format!("pub const TOP_LEVEL: usize = {top_level};\n");
    writeln!(code, "pub const COMMAND_COUNT: usize = {};", entries.len())?;
    writeln!(code, "pub const TABLE_ID: u32 = {};", table_id(entries))?;

    let groups: BTreeSet<_> = entries.iter().map(|entry| camel_case(&entry.group)).collect();
    writeln!(code, "/// The file of the table that a command comes from.")?;
    writeln!(code, "#[derive(Clone, Copy, Debug, PartialEq, Eq)]")?;
    writeln!(code, "pub enum Group {{ {} }}", Vec::from_iter(groups).join(", "))?;

    // Most commands have the same few key specs, so each distinct list is stored once.
    let mut key_lists: Vec<&[String]> = entries.iter().map(|entry| &entry.record.keys[..]).collect();
    key_lists.sort();
    key_lists.dedup();
    for (index, keys) in key_lists.iter().enumerate() {
        let specs = keys.iter().map(|spec| key_spec(spec)).collect::<Result<Vec<_>>>()?;
        writeln!(code, "static KEYS_{index}: [KeySpec; {}] = [{}];", specs.len(), specs.join(", "))?;
    }

    writeln!(code, "pub static COMMANDS: [Command; COMMAND_COUNT] = [")?;
    for (id, entry @ Entry { name, group, record }) in entries.iter().enumerate() {
        let is_child = |entry: &Entry| entry.container() == Some(name);
        let first = entries.iter().position(is_child).unwrap_or(0);
        let end = entries.iter().rposition(is_child).map_or(0, |last| last + 1);
        writeln!(
            code,
            "Command {{ id: {id}, name: {name:?}, arity: {}, scope: {}, flags: {}, categories: {}, \
             key_specs: &KEYS_{}, all_keys: {}, quick_if_small: {}, group: Group::{}, \
             traits: {}, secrets: {}, channel_words: {}, script_word: {}, effect: {}, part: Parts::{}, \
             subcommands: std::ops::Range {{ start: {first}, end: {end} }} }},",
            record.arity,
            choice("Scope", &record.scope),
            flag_set("Flags", &record.flags),
            flag_set("Categories", &record.categories),
            key_lists.partition_point(|keys| *keys < &record.keys[..]),
            flag_set("KeyFlags", &record.all_keys),
            record.quick_if_small,
            camel_case(group),
            flag_set("Traits", &record.traits),
            choice("Secrets", &record.secrets),
            choice("ChannelWords", &record.channel_words),
            choice("ScriptWord", &record.script_word),
            choice("Effect", &record.effect),
            constant_of(entry.part(parts)),
        )?;
    }
    // These lie apart from the records, so that only the parts that read them download them.
    let inverses = Vec::from_iter(entries.iter().map(|entry| choice("Inverse", &entry.record.inverse)));
    writeln!(code, "];\nstatic INVERSES: [Option<Inverse>; COMMAND_COUNT] = [{}];", inverses.join(", "))?;
    let tips = Vec::from_iter(entries.iter().map(|entry| &entry.record.tips));
    writeln!(code, "static TIPS: [&str; COMMAND_COUNT] = {tips:?};")?;
    Ok(code)
}

/// A line for each command, with its summary, a tab and its syntax.
fn render_help(entries: &[Entry]) -> String {
    entries.iter().map(|Entry { record, .. }| format!("{}\t{}\n", record.summary, record.syntax)).collect()
}

/// For the core and each part, a list of its handlers with the numbers of their commands.
fn render_handlers(entries: &[Entry], parts: &[Part]) -> Result<String> {
    let mut code = String::new();
    for part in parts.iter().map(|part| &*part.name).chain([CORE]) {
        writeln!(code, "pub static {}: &[(u16, Handler)] = &[", constant_of(part))?;
        for (id, entry @ Entry { name, group, record }) in entries.iter().enumerate() {
            if record.reply.is_some() && entry.part(parts) == part {
                writeln!(code, "({id}, {group}::r#{}),", name.replace(['|', '-', '.'], "_"))?;
            }
        }
        writeln!(code, "];")?;
    }
    Ok(code)
}

fn render_parts(parts: &[Part]) -> Result<String> {
    let mut code =
        String::from("bitflags::bitflags! { #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)] ");
    writeln!(code, "pub struct Parts: u64 {{ const CORE = 0;")?;
    for (bit, part) in parts.iter().enumerate() {
        writeln!(code, "const {} = 1 << {bit};", constant_of(&part.name))?;
    }
    let names = Vec::from_iter(parts.iter().map(|part| &part.name));
    Ok(code + &format!("}} }}\nconst NAMES: &[&str] = &{names:?};\n"))
}

fn render_part_exports(parts: &[Part]) -> Result<String> {
    let mut code = String::new();
    for constant in parts.iter().map(|part| constant_of(&part.name)) {
        let name = constant.to_lowercase();
        writeln!(code, "#[wasm_bindgen] pub fn part_{name}() {{ builtins::{constant}.register(); }}")?;
    }
    Ok(code)
}

fn constant_of(part: &str) -> String {
    part.replace('-', "_").to_uppercase()
}

fn key_spec(spec: &str) -> Result<String> {
    let malformed = || format!("malformed key spec: {spec}").into();
    let [flags, begin, find] = spec.split(", ").collect::<Vec<_>>()[..] else { return Err(malformed()) };
    let begin = match begin.split(' ').collect::<Vec<_>>()[..] {
        ["index", index] => format!("Index({index})"),
        ["keyword", keyword, from] => format!("Keyword {{ keyword: {keyword:?}, start_from: {from} }}"),
        ["unknown"] => "Unknown".into(),
        _ => return Err(malformed()),
    };
    let find = match find.split(' ').collect::<Vec<_>>()[..] {
        ["range", last, step, limit] => format!("Range {{ last_key: {last}, step: {step}, limit: {limit} }}"),
        ["keynum", count, first, step] => {
            format!("KeyNum {{ count_index: {count}, first_key: {first}, step: {step} }}")
        }
        ["unknown"] => "Unknown".into(),
        _ => return Err(malformed()),
    };
    let flags = flag_set("KeyFlags", flags);
    Ok(format!("KeySpec {{ flags: {flags}, begin: BeginSearch::{begin}, find: FindKeys::{find} }}"))
}

/// A constant expression for the named flags. The compiler rejects a name that `record.rs` lacks.
fn flag_set(set: &str, names: &str) -> String {
    names
        .split_whitespace()
        .fold(format!("{set}::empty()"), |code, name| format!("{code}.union({set}::{})", name.to_uppercase()))
}

fn choice(set: &str, name: &Option<String>) -> String {
    name.as_ref().map_or("None".into(), |name| format!("Some({set}::{})", camel_case(name)))
}

fn camel_case(snake_case: &str) -> String {
    snake_case.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}
