use minium::persist::StoreError;

use crate::disk::Disk;
use crate::host::Host;

/// A snapshot, and a log of two commits.
fn stored() -> Disk {
    let mut host = Host::open(&Disk::default(), &[]).unwrap();
    for command in ["SET a 1", "SAVE", "SET b 2", "MSET c 3 d 4"] {
        host.run(command);
    }
    let mut disk = host.close();
    // Nothing reads it.
    disk.streams.remove("reserve");
    assert_eq!(disk.streams.keys().collect::<Vec<_>>(), ["log-2", "manifest", "snapshot-2"]);
    disk
}

fn assert_corrupt(disk: &Disk, stream: &str) {
    match Host::open(disk, &[]).err() {
        Some(StoreError::Corrupt(cause)) => assert!(cause.starts_with(stream), "{cause}"),
        other => panic!("{stream}: {other:?}"),
    }
}

#[test]
fn any_flipped_bit_is_an_error() {
    let sound = stored();
    for (name, stream) in &sound.streams {
        for bit in 0..stream.bytes.len() * 8 {
            let mut disk = sound.clone();
            disk.bytes(name)[bit / 8] ^= 1 << (bit % 8);
            assert_corrupt(&disk, name);
        }
    }
}

#[test]
fn a_missing_or_shortened_stream_is_an_error() {
    for name in ["log-2", "manifest", "snapshot-2"] {
        let mut disk = stored();
        disk.streams.remove(name);
        assert_corrupt(&disk, name);
    }
    for name in ["manifest", "snapshot-2"] {
        let mut disk = stored();
        while disk.bytes(name).pop().is_some() {
            assert_corrupt(&disk, name);
        }
    }
}

#[test]
fn a_torn_last_write_is_dropped_whole_and_the_log_goes_on() {
    for cut in 1..40 {
        for zeros in [0, cut, 5000] {
            let mut disk = stored();
            let log = disk.bytes("log-2");
            log.truncate(log.len() - cut);
            log.resize(log.len() + zeros, 0);
            let mut host = Host::open(&disk, &[]).unwrap();
            assert_eq!(host.run("EXISTS a b;EXISTS c d;SET e 5"), ":2\r\n:0\r\n+OK\r\n");
            assert_eq!(Host::open(&host.close(), &[]).unwrap().run("EXISTS a b e"), ":3\r\n");
        }
    }
}

#[test]
fn an_old_manifest_does_not_hide_newer_data() {
    let mut disk = stored();
    disk.streams.extend(Host::open(&Disk::default(), &[]).unwrap().close().streams);
    assert_corrupt(&disk, "manifest");
}

#[test]
fn a_newer_format_is_refused() {
    let mut disk = stored();
    let mut manifest = b"MINIUM\xff\x00 whatever comes".to_vec();
    manifest.extend(crc32fast::hash(&manifest).to_le_bytes());
    disk.put("manifest", manifest);
    assert_eq!(Host::open(&disk, &[]).err(), Some(StoreError::NewerFormat(255)));
}

#[test]
fn too_few_databases_is_an_error_and_not_a_loss() {
    for snapshot in ["PING", "SAVE"] {
        let mut host = Host::open(&Disk::default(), &[]).unwrap();
        host.run(&format!("SELECT 9;SET k v;{snapshot}"));
        assert!(Host::open(&host.close(), &[("databases", "4")]).is_err());
    }
}
