use std::collections::BTreeMap;

use fastrand::Rng;
use minium::sync::values::{digest, digest_entry, hash, write_readable, write_whole};

use super::store::{Store, TIGHT, assert_same, slices, words};
use super::undo::seeds;
use super::writes::{Writes, fill};

#[test]
fn the_hash_is_xxh64() {
    assert_eq!([hash(b""), hash(b"a")], [0xef46_db37_51d8_e999, 0xd24e_c4f1_a98c_6e5b]);
}

/// The copies have other encodings, in which the members lie in another order.
#[test]
fn whole_and_readable_copies_have_the_same_content_and_digests() {
    for seed in seeds(30) {
        let (mut random, writes, mut store) = (Rng::with_seed(seed), Writes::of_kind(seed), Store::new(&[]));
        fill(&mut store, &mut random);
        for _ in 0..40 {
            store.capture(&slices(&words(&writes.next(&mut random, store.time.get()))), &mut Vec::new());
        }
        for write in [write_whole, write_readable] {
            let mut commands = Vec::new();
            store.entries().for_each(|entry| write(entry, &mut commands));
            let mut copy = Store::new(TIGHT);
            copy.replay(&commands);
            assert_same(&copy.content(), &store.content(), &format!("seed {seed}"));
            assert_same(&copy.digests(), &store.digests(), &format!("seed {seed}"));
        }
    }
}

#[test]
fn digests_are_equal_exactly_if_the_content_is() {
    let (mut by_digest, mut by_content) = (BTreeMap::new(), BTreeMap::new());
    for seed in seeds(40) {
        let (mut random, writes) = (Rng::with_seed(seed), Writes::of_kind(seed));
        let mut store = Store::new(if random.bool() { TIGHT } else { &[] });
        fill(&mut store, &mut random);
        for _ in 0..20 {
            let line = writes.next(&mut random, store.time.get());
            store.capture(&slices(&words(&line)), &mut Vec::new());
            for (content, digest) in store.content().into_values().zip(store.digests().into_values()) {
                assert_eq!(*by_content.entry(content.clone()).or_insert(digest), digest, "{line}");
                // What a stream remembers for its producers does not count.
                let content = content.split("pids-tracked").next().unwrap().to_string();
                assert_eq!(*by_digest.entry(digest).or_insert(content.clone()), content, "{line}");
            }
        }
    }
    assert!(by_digest.len() > 300);
}

#[test]
fn values_that_are_nearly_alike_differ() {
    let values = "SET k ab|RPUSH k ab|RPUSH k a b|RPUSH k b a|RPUSH k a b ''|SADD k ab|SADD k a b|HSET k a b|HSET k b a|\
        HSET k ab ''|HSET k a 1 b 2|HSET k a 2 b 1|ZADD k 1 a 2 b|ZADD k 2 a 1 b|JSON.SET k $ 1|JSON.SET k $ 1.0|\
        JSON.SET k $ [[],1]|JSON.SET k $ [[1]]|JSON.SET k $ [1,[]]|JSON.SET k $ {}|JSON.SET k $ []|JSON.SET k $ [0.5]|\
        JSON.SET k $ [0.5] FPHA FP16|JSON.SET k $ '{\"a\":1,\"b\":2}'|JSON.SET k $ '{\"b\":2,\"a\":1}'|XADD k 1 a b|\
        XADD k 2 a b|XADD k 1 a b;XGROUP CREATE k g 0|XADD k 1 a b;XGROUP CREATE k g 1|\
        XADD k 1 a b;XGROUP CREATE k g 0;XREADGROUP GROUP g c STREAMS k >|\
        XADD k 1 a b;XGROUP CREATE k g 0;XREADGROUP GROUP g c STREAMS k >;XACK k g 1";
    let mut seen = BTreeMap::new();
    for lines in values.split('|') {
        let mut store = Store::new(&[]);
        store.run(lines);
        assert_eq!(seen.insert(digest(store.entry("k").value()), lines), None, "{lines}");
    }
}

#[test]
fn deadlines_count_only_for_an_entry_and_a_cached_count_never() {
    let mut store = Store::new(&[]);
    store.run("HSET h a 1 b 2;PFADD p a");
    let both = |store: &Store, key| (digest(store.entry(key).value()), digest_entry(store.entry(key)));
    for line in ["PEXPIRE h 50", "HPEXPIRE h 50 FIELDS 1 a"] {
        let before = both(&store, "h");
        store.run(line);
        assert!(both(&store, "h").0 == before.0 && both(&store, "h").1 != before.1);
    }
    let before = both(&store, "p");
    store.run("PFCOUNT p");
    assert_eq!(both(&store, "p"), before);
}
