//! JSON documents against a plain model, through the log and through snapshots, and at their limits.

use fastrand::Rng;
use minium::parts::Parts;
use minium::rdb::{self, Style, payload};
use minium::resp::{Reply, write_command};
use minium::types::value::ValueRef;

use crate::disk::Disk;
use crate::fetching;
use crate::host::Host;

#[derive(Clone)]
enum Model {
    /// As Minium prints it.
    Scalar(String),
    Array(Vec<Model>),
    Object(Vec<(String, Model)>),
}

const SCALARS: [&str; 14] = [
    "null",
    "true",
    "0",
    "109",
    "-129",
    "-9223372036854775808",
    "18446744073709551615",
    "1.5",
    "131072.0",
    "100000.5",
    "0.1",
    "1e300",
    r#""""#,
    r#""é\n\"\u0001""#,
];

fn name(random: &mut Rng) -> String {
    let choices = if random.bool() { 8 } else { 3000 };
    format!("m{}", random.u32(..choices))
}

impl Model {
    /// With up to about `room` values, so some are on each side of every threshold.
    fn random(random: &mut Rng, room: usize) -> Self {
        let count = if random.bool() { random.usize(..5) } else { random.usize(..=room) };
        let each = room / (count + 1);
        match random.u8(..if room == 0 { 2 } else { 8 }) {
            0 => Self::Scalar(SCALARS[random.usize(..SCALARS.len())].into()),
            1 => Self::Scalar(format!("\"{}\"", "x".repeat(random.usize(..12 + 8 * room)))),
            2..5 => Self::Array((0..count).map(|_| Self::random(random, each)).collect()),
            _ => {
                let mut object = Self::Object(Vec::new());
                (0..count).for_each(|_| *object.member(&name(random)) = Self::random(random, each));
                object
            }
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Scalar(text) => text.clone(),
            Self::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(Self::text)).join(",")),
            Self::Object(members) => {
                let members = members.iter().map(|(name, value)| format!("\"{name}\":{}", value.text()));
                format!("{{{}}}", Vec::from_iter(members).join(","))
            }
        }
    }

    fn member(&mut self, name: &str) -> &mut Self {
        let Self::Object(members) = self else { unreachable!() };
        let position = members.iter().position(|member| member.0 == name).unwrap_or_else(|| {
            members.push((name.into(), Self::Scalar("null".into())));
            members.len() - 1
        });
        &mut members[position].1
    }

    fn remove_member(&mut self, name: &str) {
        if let Self::Object(members) = self
            && let Some(position) = members.iter().position(|member| member.0 == name)
        {
            members.swap_remove(position);
        }
    }

    fn merge(&mut self, patch: &Self) {
        let Self::Object(members) = patch else { return *self = patch.clone() };
        if !matches!(self, Self::Object(_)) {
            *self = Self::Object(Vec::new());
        }
        for (name, value) in members {
            if value.text() == "null" { self.remove_member(name) } else { self.member(name).merge(value) }
        }
    }

    /// A value inside it, whose steps are added to `path`.
    fn pick(&mut self, random: &mut Rng, path: &mut String) -> &mut Self {
        let count = match self {
            Self::Scalar(_) => 0,
            Self::Array(items) => items.len(),
            Self::Object(members) => members.len(),
        };
        if count == 0 || random.bool() {
            return self;
        }
        let position = random.usize(..count);
        let (step, child) = match self {
            Self::Array(items) => (format!("[{position}]"), &mut items[position]),
            Self::Object(members) => (format!(".{}", members[position].0), &mut members[position].1),
            Self::Scalar(_) => unreachable!(),
        };
        *path += &step;
        child.pick(random, path)
    }

    /// Makes a random change, and returns the words after the key of a command that does the same.
    fn change(&mut self, random: &mut Rng) -> (&'static str, Vec<String>) {
        let mut path = String::from("$.root");
        let room = [0, 10, 1500][random.usize(..3)];
        let (target, value, new_name) =
            (self.pick(random, &mut path), Self::random(random, room), name(random));
        let text = value.text();
        match (random.u8(..12), &mut *target) {
            (0..3, Self::Array(items)) => {
                let index = random.usize(..=items.len());
                items.splice(index..index, [value.clone(), value]);
                ("JSON.ARRINSERT", vec![path, index.to_string(), text.clone(), text])
            }
            (3..5, Self::Array(items)) => {
                items.push(value);
                ("JSON.ARRAPPEND", vec![path, text])
            }
            (5..7, Self::Array(items)) if !items.is_empty() => {
                let index = random.usize(..items.len());
                items.remove(index);
                ("JSON.ARRPOP", vec![path, index.to_string()])
            }
            (7, Self::Array(items)) if !items.is_empty() => {
                let first = random.usize(..=items.len() / 4);
                let last = random.usize(first..items.len());
                *items = items[first..=last].into();
                ("JSON.ARRTRIM", vec![path, first.to_string(), last.to_string()])
            }
            (8, Self::Array(items)) => {
                let (stride, mut positions) = (random.usize(2..40), 0..);
                items.retain(|_| positions.next().unwrap() % stride != 0);
                ("JSON.DEL", vec![format!("{path}[::{stride}]")])
            }
            (9, Self::Array(items)) if room < 100 => {
                items.iter_mut().step_by(3).for_each(|item| *item = value.clone());
                ("JSON.SET", vec![format!("{path}[::3]"), text, "XX".into()])
            }
            (0..4, Self::Object(_)) => {
                *target.member(&new_name) = value;
                ("JSON.SET", vec![format!("{path}.{new_name}"), text])
            }
            (4..8, Self::Object(members)) if !members.is_empty() => {
                let (name, _) = members.swap_remove(random.usize(..members.len()));
                ("JSON.DEL", vec![format!("{path}.{name}")])
            }
            (0..6, Self::Scalar(string)) if string.starts_with('"') => {
                string.insert_str(string.len() - 1, "\\t!");
                ("JSON.STRAPPEND", vec![path, r#""\t!""#.into()])
            }
            (8..11, _) => {
                target.merge(&value);
                ("JSON.MERGE", vec![path, text])
            }
            _ => {
                *target = value;
                ("JSON.MSET", vec![path, text])
            }
        }
    }

    fn document(&self) -> String {
        format!("{{\"root\":{}}}", self.text())
    }
}

fn open() -> Host {
    Host::open(&Disk::default(), &[]).unwrap()
}

fn send(host: &mut Host, words: &[&str]) {
    let mut request = Vec::new();
    write_command(&mut request, &Vec::from_iter(words.iter().map(|word| word.as_bytes())));
    host.send(str::from_utf8(&request).unwrap());
}

fn call(host: &mut Host, words: &[&str]) -> String {
    send(host, words);
    host.settle()
}

fn bulk(text: &str) -> String {
    format!("${}\r\n{text}\r\n", text.len())
}

fn list_of(item: &str, count: usize) -> String {
    format!("[{}]", vec![item; count].join(","))
}

#[test]
fn a_document_changes_as_the_model_does_and_is_stored_so() {
    for seed in 0..12 {
        let (mut host, mut random) = (open(), Rng::with_seed(seed));
        let mut model = Model::random(&mut random, 3000);
        call(&mut host, &["JSON.SET", "k", "$", &model.document()]);
        for step in 0..120 {
            let (command, rest) = model.change(&mut random);
            let words = Vec::from_iter([command, "k"].into_iter().chain(rest.iter().map(String::as_str)));
            assert!(!call(&mut host, &words).starts_with('-'), "seed {seed}, step {step}");
            let mut path = String::from(".root");
            let part = model.pick(&mut random, &mut path).text();
            assert!(call(&mut host, &["JSON.GET", "k", &path]) == bulk(&part), "seed {seed}, step {step}");
            if step == 60 {
                assert_eq!(host.run("SAVE"), "+OK\r\n");
            }
        }
        for mut host in [Host::open(&host.disk, &[]).unwrap(), host] {
            assert!(host.run("JSON.GET k") == bulk(&model.document()), "seed {seed}");
        }
    }
}

#[test]
fn a_snapshot_in_slices_has_a_document_as_it_was_at_the_start() {
    let (mut host, mut random) = (open(), Rng::with_seed(1));
    let mut model = Model::Array((0..20).map(|_| Model::random(&mut random, 1500)).collect());
    call(&mut host, &["JSON.SET", "k", "$", &model.document()]);
    let before = payload::dump(host.engine.server.keys.read(b"k").unwrap().value());
    host.engine.server.keys.start_snapshot(Style::Compact);
    let (mut file, mut slices) = (rdb::header(rdb::NEWEST_VERSION), 0);
    loop {
        let (bytes, end) = host.engine.server.keys.continue_snapshot(4000);
        file.extend(bytes);
        slices += 1;
        let (command, rest) = model.change(&mut random);
        send(&mut host, &Vec::from_iter([command, "k"].into_iter().chain(rest.iter().map(String::as_str))));
        if end.is_some() {
            break;
        }
    }
    assert!(slices > 20, "{slices}");
    let mut reader = rdb::Reader::default();
    reader.feed(&file);
    let saved = loop {
        if let rdb::Record::Entry { value, .. } = reader.next(&Default::default()).unwrap().unwrap() {
            break value;
        }
    };
    assert!(payload::dump(ValueRef::Object(&saved)) == before);
    host.settle();
    assert!(host.run("JSON.GET k") == bulk(&model.document()));
}

#[test]
fn rounded_arrays_print_the_same_after_a_snapshot() {
    let mut host = open();
    for (key, precision) in ["FP16", "BF16", "FP32", "FP64"].into_iter().enumerate() {
        let text = format!("[[1.1,2],{},[1.1,2.2]]", list_of("3.14159265358979", 3000));
        call(&mut host, &["JSON.SET", &key.to_string(), "$", &text, "FPHA", precision]);
        host.run(&format!(
            "JSON.ARRAPPEND {key} $[2] 0.1;JSON.ARRPOP {key} $[2];JSON.ARRAPPEND {key} $ [3.0625]"
        ));
    }
    let before = host.run("JSON.MGET 0 1 2 3 .");
    assert!(
        before.contains("[[1.1,2.0],[3.14,") && before.contains("3.14],[1.099609375,2.19921875],[3.0625]]")
    );
    host.run("SAVE");
    assert!(Host::open(&host.disk, &[]).unwrap().run("JSON.MGET 0 1 2 3 .") == before);
}

#[test]
fn a_change_of_one_field_logs_and_copies_little() {
    let mut host = open();
    call(&mut host, &["JSON.SET", "k", "$", &list_of(r#"{"n":1,"title":"Crash on save"}"#, 50_000)]);
    host.run("SAVE");
    // It stands for a snapshot's frozen copy.
    let frozen = host.engine.server.keys.read(b"k").unwrap().object().cloned();
    let (stored, used) = (host.disk.size(), minium::memory::used());
    assert_eq!(host.run("JSON.NUMINCRBY k $[25000].n 1"), bulk("[2]"));
    assert!(host.disk.size() - stored < 200);
    assert!(minium::memory::used() - used < 32 << 10, "{}", minium::memory::used() - used);
    drop(frozen);
}

#[test]
fn what_is_removed_is_freed_in_slices() {
    let document = format!("{{\"a\":{},\"b\":1}}", list_of(r#""longer than a node holds""#, 100_000));
    for command in ["JSON.DEL k $.a", "JSON.CLEAR k", "JSON.SET k $ 1", "JSON.ARRTRIM k $.a 0 0", "DEL k"] {
        let mut host = open();
        call(&mut host, &["JSON.SET", "k", "$", &document]);
        host.send(&format!("{command}\n"));
        assert!(!host.engine.server.keys.garbage.is_empty(), "{command}");
        host.settle();
        assert!(host.engine.server.keys.garbage.is_empty(), "{command}");
    }
}

#[test]
fn a_stored_document_or_command_fetches_the_part_or_names_it() {
    for commands in ["JSON.SET k $ [1]", "JSON.SET k $ [1];SAVE"] {
        let mut host = open();
        host.run(commands);
        let disk = host.disk;
        fetching::cold(Parts::all(), || {
            let mut host = Host::open(&disk, &[]).unwrap();
            assert_eq!(fetching::loaded(), Parts::JSON);
            assert_eq!(host.run("JSON.GET k"), bulk("[1]"));
        });
        fetching::cold(Parts::all() - Parts::JSON, || {
            assert_eq!(format!("{:?}", Host::open(&disk, &[]).err().unwrap()), "MissingPart(\"json\")");
        });
    }
}

#[test]
fn what_would_pass_the_allowance_is_refused() {
    let mut host = open();
    host.engine.server.host.runtime = "edge".into();
    host.run("CONFIG SET maxmemory 64mb");
    call(&mut host, &["JSON.SET", "deep", "$", &("[".repeat(127) + &"]".repeat(127))]);
    call(&mut host, &["JSON.SET", "wide", "$", &format!("[[\"{}\"]]", "x".repeat(100_000))]);
    let (indent, repeats) = (" ".repeat(100_000), format!("${0}{0}", list_of("0", 300)));
    for words in [
        &["JSON.GET", "deep", "INDENT", &indent][..],
        &["JSON.GET", "wide", &repeats],
        &["JSON.MGET", "wide", &repeats],
        &["JSON.RESP", "wide", &repeats],
    ] {
        assert!(call(&mut host, words).starts_with("-OOM the reply"), "{}", words[0]);
    }
    assert!(call(&mut host, &["JSON.SET", "new", "$", &list_of("0", 7_000_000)]).starts_with("-OOM command"));
    assert_eq!(host.run("EXISTS new"), ":0\r\n");

    // Each number takes a byte of the document's size, and a node of memory.
    let (document, patch) = (list_of("1", 100), format!("{{\"a\":{}}}", list_of("0", 100_000)));
    call(&mut host, &["JSON.SET", "k", "$", &format!("[{document}]")]);
    let repeats = format!("${}", list_of("0", 100));
    for words in [
        &["JSON.SET", "k", "$[0][*]", &patch][..],
        &["JSON.MERGE", "k", "$[0][*]", &patch],
        &["JSON.MSET", "k", "$[0][0]", "2", "k", "$[0][*]", &patch],
        &["JSON.ARRAPPEND", "k", &repeats, &patch],
    ] {
        assert!(call(&mut host, words).starts_with("-OOM command"), "{}", words[0]);
        assert_eq!(host.run("JSON.GET k [0]"), bulk(&document));
    }
}

/// What precedes the string of CBOR in a payload.
const HEADER: &[u8] = b"\x07\x81\x45\xe2\x52\x38\xdf\x91\x2c\x04\x05";

#[test]
fn a_stored_document_is_read_as_its_bytes_arrive() {
    let mut host = open();
    call(
        &mut host,
        &["JSON.SET", "k", "$", &list_of(r#"{"text":"é","v":[1.5,2],"e":{}}"#, 500), "FPHA", "FP16"],
    );
    let value = host.engine.server.keys.read(b"k").unwrap().value();
    let mut file = rdb::header(rdb::NEWEST_VERSION);
    rdb::write_entry(&mut file, b"k", value, None, Style::Compact);
    let (mut reader, mut loaded) = (rdb::Reader::default(), Vec::new());
    for byte in file {
        reader.feed(&[byte]);
        if let Some(rdb::Record::Entry { value, .. }) = reader.next(&Default::default()).unwrap() {
            loaded = payload::dump(ValueRef::Object(&value));
        }
        assert!(reader.rest().len() < 16);
    }
    assert!(loaded == payload::dump(value));
}

#[test]
fn malformed_cbor_is_refused() {
    let mut host = open();
    let mut restore = |cbor: &[u8]| {
        let (mut body, mut out) = (HEADER.to_vec(), Reply::default());
        rdb::write_bytes(&mut body, cbor);
        body.push(0);
        let words: &[&[u8]] = &[b"RESTORE", b"k", b"0", &payload::seal(body, 9), b"REPLACE"];
        host.engine.server.execute(host.connection, minium::table::find(words[0]), words, &mut out);
        String::from_utf8(out.bytes).unwrap()
    };
    let nested = |depth: usize| [vec![0x81; depth], vec![0]].concat();
    assert_eq!(restore(&nested(127)), "+OK\r\n");
    for (fault, cbor) in [
        ("nothing", &b""[..]),
        ("too deep", &nested(128)),
        ("two values", b"\x00\x00"),
        ("too few elements", b"\x9b\xff\xff\xff\xff\xff\xff\xff\xff\x00"),
        ("a name that is a number", b"\xa1\x00\x00"),
        ("not UTF-8", b"\x61\xff"),
        ("infinity", b"\xf9\x7c\x00"),
        ("below 64 bits", b"\x3b\x80\0\0\0\0\0\0\0"),
        ("half an element", b"\xd8\x55\x42\0\0"),
        ("no length", b"\x9f\xff"),
    ] {
        assert_eq!(restore(cbor), "-ERR Bad data format\r\n", "{fault}");
    }
}
