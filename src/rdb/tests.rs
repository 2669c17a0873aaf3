use fastrand::Rng;

use super::codes::*;
use super::module::{Field, ModuleLoader, ModuleName};
use super::*;
use crate::text::element::Element;
use crate::types::hash::Hash;
use crate::types::limits::Limits;
use crate::types::list::{End, List};
use crate::types::listpack::Listpack;
use crate::types::output::Output;
use crate::types::set::Set;
use crate::types::sorted_set::SortedSet;
use crate::types::value::{Value, ValueRef};

/// A database, a key, a deadline, an encoding and the contents.
type Summary = (usize, Vec<u8>, Option<i64>, &'static str, Vec<Vec<u8>>);

fn summary(db: usize, key: &[u8], deadline: Option<i64>, value: &Value) -> Summary {
    let mut contents: Vec<Vec<u8>> = match value {
        Value::String(bytes) => vec![bytes.clone()],
        Value::List(list) => {
            list.nodes().flat_map(|node| node.iter().map(Element::to_vec).collect::<Vec<_>>()).collect()
        }
        Value::Hash(hash) => {
            hash.iter().map(|(field, value)| [field.to_vec(), value.to_vec()].join(&b'=')).collect()
        }
        Value::Extension(_) => vec![payload::dump(ValueRef::Object(value))],
        Value::Set(set) => set.iter().map(Element::to_vec).collect(),
        Value::SortedSet(set) => {
            set.iter().map(|it| [it.member.to_vec(), it.score().to_string().into()].join(&b'=')).collect()
        }
    };
    if matches!(value, Value::Hash(_) | Value::Set(_)) {
        contents.sort();
    }
    (db, key.to_vec(), deadline, ValueRef::Object(value).encoding(), contents)
}

/// `None` if the snapshot is cut short, or goes on after its end.
fn read(bytes: &[u8], piece: usize) -> Result<Option<Vec<Summary>>, RdbError> {
    register(&LEGACY_ENCODINGS);
    let (mut reader, mut entries) = (Reader::default(), Vec::new());
    for piece in bytes.chunks(piece) {
        reader.feed(piece);
        while let Some(record) = reader.next(&Limits::default())? {
            match record {
                Record::Entry { db, key, value, deadline } => {
                    entries.push(summary(db, &key, deadline, &value))
                }
                Record::Text { db, key, text, deadline } => {
                    entries.push(summary(db, &key, deadline, &Value::String(text.into())))
                }
                Record::End => return Ok(reader.rest().is_empty().then_some(entries)),
                _ => {}
            }
        }
    }
    Ok(None)
}

fn framed(body: &[u8]) -> Vec<u8> {
    let (header, mut checksum) = (header(NEWEST_VERSION), Checksum::default());
    let mut out = [&header, body].concat();
    checksum.update(body);
    write_footer(&mut out, &header, checksum);
    out
}

/// One value of each type for each size, with and without text among the members.
fn sample(sizes: &[usize], style: Style) -> (Vec<u8>, Vec<Summary>) {
    let (limits, mut body, mut expected) = (Limits::default(), Vec::new(), Vec::new());
    for (db, (size, prefix)) in sizes.iter().flat_map(|size| [(*size, ""), (*size, "member:")]).enumerate() {
        let (mut list, mut hash, mut set, mut sorted) =
            (List::default(), Hash::default(), Set::default(), SortedSet::default());
        for index in 0..size {
            let member = format!("{prefix}{}", index * index).into_bytes();
            list.expect(1, member.len(), &limits);
            list.push(End::Back, &member, &limits);
            hash.insert(&member, prefix.as_bytes(), &limits);
            set.insert(Element::Bytes(&member), &limits);
            sorted.insert(&member, index as f64 / -3.0 + 1.0, &limits);
        }
        write_select(&mut body, db);
        for value in
            [prefix.repeat(size).into_bytes().into(), list.into(), hash.into(), set.into(), sorted.into()]
        {
            let key = ValueRef::Object(&value).type_name().as_bytes();
            let deadline = (expected.len() % 3 == 0).then_some(1 << 42);
            write_entry(&mut body, key, ValueRef::Object(&value), deadline, style);
            expected.push(summary(db, key, deadline, &value));
        }
    }
    for integer in [-128, 128, -32_769, 1 << 31] {
        write_entry(&mut body, b"n", ValueRef::Inline(Element::Integer(integer)), None, style);
        expected.push(summary(2 * sizes.len() - 1, b"n", None, &integer.to_string().into_bytes().into()));
    }
    (framed(&body), expected)
}

#[test]
fn every_encoding_comes_back_whatever_the_size_of_the_pieces() {
    for style in [Style::Compact, Style::Portable] {
        let (bytes, expected) = sample(&[1, 100, 3000], style);
        for piece in [1, 7, 4096, bytes.len()] {
            assert!(read(&bytes, piece).unwrap().unwrap() == expected, "pieces of {piece}");
        }
    }
}

#[test]
fn a_long_string_is_read_as_it_arrives_plain_or_compressed() {
    let mut random = Rng::with_seed(2);
    let text: Vec<u8> = (0..40_000).flat_map(|_| vec![random.u8(..4); random.usize(1..9)]).collect();
    let compressed = crate::types::lzf::compress(&text).unwrap();
    let mut body = vec![STRING, 1, b'c', 0xC3];
    [compressed.len(), text.len()].into_iter().for_each(|len| write_length(&mut body, len));
    body.extend(compressed);
    write_entry(&mut body, b"p", ValueRef::Object(&text.clone().into()), None, Style::Compact);
    for piece in [1, 7, 4096, body.len()] {
        let entries = read(&framed(&body), piece).unwrap().unwrap();
        assert!(
            entries.len() == 2 && entries.iter().all(|entry| entry.4 == [text.clone()]),
            "pieces of {piece}"
        );
    }
}

#[test]
fn no_damage_goes_unnoticed() {
    let ((sound, _), mut random) = (sample(&[3], Style::Compact), Rng::with_seed(1));
    for len in 0..sound.len() {
        assert_eq!(read(&sound[..len], 50), Ok(None));
    }
    for _ in 0..5000 {
        let mut bytes = sound.clone();
        bytes[random.usize(..sound.len())] ^= random.u8(1..);
        assert!(!matches!(read(&bytes, bytes.len()), Ok(Some(_))));
    }
}

#[test]
fn errors_name_their_cause() {
    let packed = |code: u8, entries: &str| {
        let pack: Listpack =
            entries.split_whitespace().map(|entry| Element::Bytes(entry.as_bytes())).collect();
        let mut body = vec![code, 0];
        write_bytes(&mut body, pack.as_bytes());
        body
    };
    for (body, cause) in [
        (packed(PACKED_SET, "a 1 b 1"), "a repeated member"),
        (packed(PACKED_HASH, "a 1 a 2"), "a repeated member"),
        (packed(PACKED_HASH, "a 1 b"), "within a pair"),
        (packed(PACKED_SORTED_SET, "a nan"), "not a number"),
        (packed(PACKED_SORTED_SET, "b 1 a 1"), "out of order"),
        (packed(INTSET, "1"), "malformed intset"),
        (vec![PACKED_SET, 0, 1, 0], "malformed listpack"),
        (vec![ZIPLIST_LIST, 0, 1, 0], "malformed ziplist"),
        (vec![ZIPMAP_HASH, 0, 1, 0], "malformed zipmap"),
        (vec![LIST, 0, 1, 3, 0], "list node"),
        (vec![SET, 0, 2, 1, b'7', 0xC0, 7], "a repeated member"),
        ([&[SORTED_SET, 0, 1, 0][..], &f64::NAN.to_le_bytes()].concat(), "not a number"),
        (vec![STRING, 0, 0x80, 0xFF, 0, 0, 0], "2^31"),
        (vec![STRING, 0, 0xC3, 1, 0x80, 0x7F, 0, 0, 0, 0], "does not decompress"),
        (vec![STRING, 0, 0xC3, 2, 3, 0x20, 0], "does not decompress"),
        (vec![DRAFT_MODULE], "values of modules"),
        ([&[MODULE, 0, 0x81][..], b"\x45\xe2\x52\x38\xdf\x91\x2c\x03"].concat(), "the type 'ReJSON-RL'"),
        (vec![99], "type 99"),
    ] {
        let message = read(&framed(&body), 3).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}, not {cause}");
    }
    assert_eq!(read(b"REDIS0099", 9), Err(RdbError::UnsupportedVersion(99)));
    assert_eq!(read(b"*1\r\n$4\r\nPING\r\n", 9), Err(RdbError::NotRdb));
}

#[test]
fn reads_a_file_that_redis_wrote() {
    // Redis 8.8 under an LFU policy, after SELECT 2, SET text ababab… PXAT 4102444800000 and ZADD z 1.5 m.
    let hex = "524544495330303134fa0972656469732d76657205382e382e30fa0a72656469732d62697473c040fa05637469\
        6d65c20c68376bfa08757365642d6d656dc230e51100fa08616f662d62617365c000fe02fb0201fc00d8c32cbb\
        030000f905000474657874c30d419002616261e0ff01e07a01016162f90511017a0f0f0000000200816d028331\
        2e3504ffff77eda02b6285e9ff";
    let mut entries = read(&from_hex(hex), 5).unwrap().unwrap();
    entries.sort();
    assert_eq!(
        entries,
        [
            (2, b"text".to_vec(), Some(4_102_444_800_000), "raw", vec![b"ab".repeat(200)]),
            (2, b"z".to_vec(), None, "listpack", vec![b"m=1.5".to_vec()]),
        ]
    );
}

#[test]
fn reads_the_encodings_of_the_first_versions() {
    let ziplist = |count: u8, entries: &[u8]| {
        [&[entries.len() as u8 + 11, 0, 0, 0, 0, 0, 0, 0, count, 0], entries, &[0xFF]].concat()
    };
    let integers = ziplist(5, b"\0\xF1\x02\xFE\x80\x03\xC0\x00\x01\x04\xF0\xFF\xFF\xFF\x05\x01a");
    let pairs = ziplist(2, b"\0\x01m\x03\x031.5");
    let mut file = b"REDIS0003".to_vec();
    for (code, bytes) in [
        (ZIPLIST_LIST, &integers[..]),
        (ZIPLIST_SORTED_SET, &pairs),
        (ZIPLIST_HASH, &pairs),
        (ZIPMAP_HASH, b"\x01\x01f\x02\x01vv?\xFF"),
    ] {
        file.extend([code, 0]);
        write_bytes(&mut file, bytes);
    }
    let empty_list_and_module_data = [PLAIN_LIST, 0, 0, 0xF7, 9, 2, 2, 5, 1, b'x', 3, 0, 0, 0, 0, 0];
    file.extend(empty_list_and_module_data.into_iter().chain([0xFF]));
    let contents: Vec<_> =
        read(&file, 1).unwrap().unwrap().into_iter().map(|entry| entry.4.join(&b' ')).collect();
    assert_eq!(contents, [&b"0 -128 256 -1 a"[..], b"m=1.5", b"m=1.5", b"f=vv"]);
}

fn from_hex(hex: &str) -> Vec<u8> {
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
}

/// Keeps the fields of a vector set without knowing what they mean, as a string that holds them written out again.
struct Rewriter(u16, Vec<u8>);

impl ModuleLoader for Rewriter {
    const NAME: ModuleName = ModuleName::new(b"vectorset");

    fn new(version: u16) -> Result<Self, RdbError> {
        Ok(Self(version, Vec::new()))
    }

    fn add(&mut self, field: Field, _: &Limits) -> Result<(), RdbError> {
        field.write(&mut self.1);
        Ok(())
    }

    fn finish(self) -> Result<Value, RdbError> {
        let mut bytes = vec![0];
        bytes[0] =
            module::write(&mut Output::whole(&mut bytes), Self::NAME, self.0, |out| out.bytes.extend(self.1));
        Ok(bytes.into())
    }
}

#[test]
fn reads_and_writes_the_framing_of_a_module_as_redis_does() {
    static TYPE: ValueType = ValueType::of_module::<Rewriter>();
    // DUMP in Redis 8.8, after VADD v VALUES 2 1 0.5 a.
    let dumped = from_hex(
        "0781bde72da2bb1eb40002020201025001020005016105027f3f0206020102800100000002000220020002813f64f92e3f8f1bbd\
        000e006a155e2b181e3591",
    );
    let (body, _) = payload::unseal(&dumped).unwrap();
    let file = framed(&[&[MODULE, 1, b'v'], &body[1..]].concat());
    assert_eq!(read(&file, 3), Err(RdbError::UnknownModuleType(Rewriter::NAME)));
    register(&TYPE);
    for piece in [1, 7, file.len()] {
        assert_eq!(read(&file, piece).unwrap().unwrap()[0].4, [body]);
    }
}

#[test]
fn a_field_of_a_module_comes_back_as_it_was() {
    for field in
        [Field::Integer(u64::MAX), Field::Float(0.1), Field::Double(-0.1), Field::String(b"12".into())]
    {
        let mut bytes = Vec::new();
        field.write(&mut bytes);
        assert_eq!(module::read_field(&mut Input(&bytes)).ok(), Some(Some(field)));
    }
}

#[test]
fn reading_goes_on_once_a_known_type_is_registered() {
    let (limits, mut reader, mut hash) = (Limits::default(), Reader::default(), Hash::default());
    hash.insert(b"f", b"v", &limits);
    hash.make_expiring().set_deadline(b"f", Some(9));
    let mut body = Vec::new();
    write_entry(&mut body, b"h", ValueRef::Object(&hash.into()), Some(7), Style::Compact);
    body.extend([STREAM, 1, b's']);
    reader.feed(&framed(&body));
    for _ in 0..2 {
        assert_eq!(reader.next(&limits).err(), Some(RdbError::NotRegistered(Format::ExpiringHash)));
    }
    register(&EXPIRING_HASHES);
    let Ok(Some(Record::Entry { key, value: Value::Hash(hash), deadline, .. })) = reader.next(&limits) else {
        panic!("no hash")
    };
    assert_eq!((&key[..], deadline, hash.deadline(b"f")), (&b"h"[..], Some(7), Some(Some(9))));
    assert_eq!(reader.next(&limits).err(), Some(RdbError::NotRegistered(Format::Stream)));
}
