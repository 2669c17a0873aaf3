//! What a write costs while many connections are blocked. Each try of a blocked read counts as a keyspace hit.

use minium::engine::Machine;
use minium::server::{Handle, Origin};

use crate::disk::Disk;
use crate::host::Host;

struct Readers {
    host: Host,
    handles: Vec<Handle>,
}

impl Readers {
    /// The stream `s` has ten entries, which its group `g` has passed.
    fn blocked(commands: impl Iterator<Item = String>) -> Self {
        let mut host = Host::open(&Disk::default(), &[]).unwrap();
        for id in 1..=10 {
            host.run(&format!("XADD s {id} f v"));
        }
        host.run("XGROUP CREATE s g $");
        let mut handles = Vec::new();
        for command in commands {
            let handle = host.engine.server.connect(Origin::Local);
            host.engine.feed(handle, format!("{command}\n").as_bytes());
            handles.push(handle);
        }
        let mut readers = Self { host, handles };
        assert_eq!(readers.settle(), [0_usize; 0]);
        readers
    }

    /// The places of the readers that get a reply.
    fn settle(&mut self) -> Vec<usize> {
        let (host, mut served) = (&mut self.host, Vec::new());
        loop {
            if let Some(handle) = host.engine.next_output() {
                served.extend(self.handles.iter().position(|reader| *reader == handle));
            } else if let Some(request) = host.engine.next_storage() {
                host.engine.storage_done(host.disk.answer(request)).unwrap();
            } else if host.engine.next_delay() == Some(0) {
                host.engine.tick();
            } else {
                return served;
            }
        }
    }

    fn hits(&mut self) -> u64 {
        let info = self.host.run("INFO stats");
        info.lines().find_map(|line| line.strip_prefix("keyspace_hits:")?.parse().ok()).unwrap()
    }

    /// The lookups that it takes, and whom it serves.
    fn write(&mut self, commands: &str) -> (u64, Vec<usize>) {
        let before = self.hits();
        self.host.send(&(commands.replace(';', "\n") + "\n"));
        let served = self.settle();
        (self.hits() - before, served)
    }
}

fn plain_reader(index: usize) -> String {
    format!("XREAD BLOCK 0 STREAMS s {}", 100 + index)
}

fn consumer(index: usize) -> String {
    format!("XREADGROUP GROUP g c{index} BLOCK 0 STREAMS s >")
}

#[test]
fn a_write_that_adds_no_entry_tries_no_reader() {
    let writes = [
        "XDEL s 1",
        "XDELEX s IDS 1 2",
        "XTRIM s MAXLEN 5",
        "XCLAIM s g c 0 9 FORCE;XACKDEL s g IDS 1 9",
        "EXPIRE s 1000",
        "PERSIST s",
    ];
    for reader in [plain_reader, consumer] {
        let [mut none, mut many] = [0, 200].map(|count| Readers::blocked((0..count).map(reader)));
        for write in writes {
            assert_eq!(many.write(write), none.write(write), "{write}");
        }
        assert_eq!(many.write("XADD s 101 f v").1, [0]);
    }
}

#[test]
fn an_entry_costs_the_same_however_many_consumers_wait() {
    let [mut few, mut many] = [5, 200].map(|count| Readers::blocked((0..count).map(consumer)));
    for (write, served) in [
        ("XADD s * f v", vec![0]),
        ("MULTI;XADD s * f v;XADD s * f v;EXEC", vec![1]),
        ("XGROUP CREATE s other 0;XGROUP DESTROY s other", vec![]),
    ] {
        let outcome = many.write(write);
        assert_eq!(outcome, few.write(write), "{write}");
        assert_eq!(outcome.1, served);
    }
    assert_eq!(many.write("DEL s").1, Vec::from_iter(2..200));
}

#[test]
fn readers_of_every_kind_are_served_in_order_of_arrival() {
    let commands = [
        "XREAD BLOCK 0 STREAMS s 50",
        "XREADGROUP GROUP g a COUNT 1 BLOCK 0 STREAMS s >",
        "XREAD BLOCK 0 STREAMS s $",
        "XREADGROUP GROUP g b COUNT 1 CLAIM 9000 BLOCK 0 STREAMS s >",
        "XREADGROUP GROUP g c COUNT 1 BLOCK 0 STREAMS s >",
        "XREAD BLOCK 0 STREAMS s s 60 $",
    ];
    let mut readers = Readers::blocked(commands.map(String::from).into_iter());
    assert_eq!(readers.write("MULTI;XADD s 11 f v;XADD s 12 f v;EXEC").1, [1, 2, 3, 5]);
    assert_eq!(readers.write("MULTI;DEL s;RPUSH s item;EXEC").1, [4]);
}

#[test]
fn each_consumer_that_waits_to_claim_keeps_its_timer() {
    let claimer = |index| format!("XREADGROUP GROUP g c{index} CLAIM 1000 BLOCK 0 STREAMS s >");
    let mut readers = Readers::blocked((0..4).map(claimer));
    assert_eq!(readers.write("XADD s 11 f v").1, [0]);
    for next in 1..4 {
        readers.host.time.set(readers.host.time.get() + 1000);
        assert_eq!(readers.settle(), [next]);
    }
}
