use fastrand::Rng;
use minium::sync::values::{digest_entry, is_worth_patching, patch, signature, write_patched, write_whole};

use super::store::{Store, TIGHT, assert_same, slices, words};
use super::undo::{SMALL_WRITES, large_values};

#[test]
fn a_small_change_gives_a_small_patch() {
    let (mut hub, mut device) = (large_values(TIGHT), large_values(&[]));
    for line in SMALL_WRITES.split([';', '\n']) {
        let mut steps = Vec::new();
        hub.capture(&slices(&words(line)), &mut steps);
        let key = str::from_utf8(&steps[0].key).unwrap();
        let (old, mut whole, mut commands) = (device.entry(key), Vec::new(), Vec::new());
        assert_eq!(is_worth_patching(old), key != "P");
        write_whole(old, &mut whole);
        let signature = signature(old);
        assert!(signature.len() < whole.len() / 50, "{line}: a signature of {}", signature.len());
        let Some(patch) = patch(hub.entry(key), &signature) else {
            assert_eq!(key, "P");
            device.run(line);
            continue;
        };
        assert!(patch.len() < 12_000, "{line}: a patch of {}", patch.len());
        write_patched(old, &patch, &mut commands).ok().unwrap();
        device.replay(&commands);
        assert_eq!(digest_entry(device.entry(key)), digest_entry(hub.entry(key)), "{line}");
    }
    hub.run("DEL other");
    assert_same(&device.content(), &hub.content(), "");
}

#[test]
fn a_value_that_shares_little_is_sent_whole() {
    let store = large_values(&[]);
    assert_eq!(patch(store.entry("H"), &signature(store.entry("Z"))), None);
    assert_eq!(patch(store.entry("H"), &[]), None);
}

#[test]
fn a_value_that_repeats_itself_is_patched() {
    let (mut store, mut commands) = (Store::new(&[]), Vec::new());
    store.run("SETBIT old 800000 1;SETBIT new 1200000 1");
    let patch = patch(store.entry("new"), &signature(store.entry("old"))).unwrap();
    write_patched(store.entry("old"), &patch, &mut commands).ok().unwrap();
    store.replay(&commands);
    assert_eq!(store.call(&[b"GET", b"old"]), store.call(&[b"GET", b"new"]));
}

fn damaged(random: &mut Rng, bytes: &[u8]) -> Vec<u8> {
    let (mut bytes, at) = (bytes.to_vec(), random.usize(..bytes.len()));
    // The first bytes say the most.
    let at = if random.bool() { at % 24 } else { at };
    match random.u8(..4) {
        0 => bytes.truncate(at),
        1 => bytes[at] ^= random.u8(1..),
        2 => _ = bytes.splice(at..at, [0xff; 8]),
        _ => bytes.extend(bytes[at..].repeat(50)),
    }
    bytes
}

#[test]
fn a_damaged_signature_or_patch_never_gives_a_wrong_value() {
    let (mut store, mut random) = (large_values(&[]), Rng::with_seed(1));
    store.run("COPY S new;SETRANGE new 20000 changed");
    let (old, new) = (store.entry("S"), store.entry("new"));
    let (signature, mut expected, mut refused) = (signature(old), Vec::new(), 0);
    let sound = patch(new, &signature).unwrap();
    write_patched(old, &sound, &mut expected).ok().unwrap();
    for _ in 0..100 {
        let of_damaged = patch(new, &damaged(&mut random, &signature));
        for patch in of_damaged.into_iter().chain([damaged(&mut random, &sound)]) {
            let mut commands = Vec::new();
            match write_patched(old, &patch, &mut commands) {
                Ok(()) => assert!(commands == expected),
                Err(_) => refused += usize::from(commands.is_empty()),
            }
        }
    }
    assert!(refused >= 100);
    assert!(write_patched(store.entry("L"), &sound, &mut Vec::new()).is_err());
}

#[test]
fn a_short_patch_cannot_ask_for_much_memory() {
    let store = large_values(&[]);
    let old = store.entry("S");
    // The patch of an unchanged value ends with one piece, of three bytes, that copies it all.
    let mut patch = patch(old, &signature(old)).unwrap();
    patch.extend(patch[patch.len() - 3..].repeat(10_000_000));
    let error = write_patched(old, &patch, &mut Vec::new()).unwrap_err();
    assert_eq!(&*error.0, b"ERR the patch does not fit the value");
}
