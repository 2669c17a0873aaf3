use crate::disk::Disk;
use crate::host::Host;
use minium::engine::Machine;

fn open(config: &[(&str, &str)]) -> Host {
    Host::open(&Disk::default(), config).unwrap()
}

#[test]
fn a_protocol_error_ends_the_connection_after_the_earlier_replies() {
    let mut host = open(&[]);
    host.send("SET k v\r\n*1\r\n$x\r\nPING\r\n");
    assert_eq!(host.settle(), "+OK\r\n-ERR Protocol error: invalid bulk length\r\n");
    assert!(host.ended);
}

#[test]
fn an_http_request_runs_nothing() {
    let mut host = open(&[]);
    assert_eq!(host.run("POST / HTTP/1.1;Host: localhost;;SET k v"), "");
    assert!(host.ended && host.engine.server.changes == 0);
}

#[test]
fn commands_wait_behind_save() {
    assert_eq!(open(&[]).run("SET k v;SAVE;GET k;QUIT;GET k"), "+OK\r\n+OK\r\n$1\r\nv\r\n+OK\r\n");
}

#[test]
fn a_reader_that_falls_behind_holds_up_its_commands_and_not_the_memory() {
    let mut host = open(&[]);
    host.run("SETRANGE big 299999 x");
    let before = minium::memory::used();
    host.send(&"GET big\n".repeat(100));
    host.engine.set_writable(host.connection, false);
    let first = host.settle().len();
    assert!(first < 2_000_000 && minium::memory::used() - before < 4_000_000);
    host.engine.set_writable(host.connection, true);
    assert_eq!(first + host.settle().len(), 100 * ("$300000\r\n\r\n".len() + 300_000));
}

#[test]
fn input_past_the_query_buffer_limit_ends_the_connection() {
    let mut host = open(&[("client-query-buffer-limit", "1mb")]);
    host.send("*1\r\n$9000000\r\n");
    (0..20).for_each(|_| host.send(&"x".repeat(60_000)));
    assert_eq!(host.settle(), "");
    assert!(host.ended);
}

#[test]
fn a_password_is_needed_first() {
    let replies = open(&[("requirepass", "secret")]).run("GET k;AUTH secre;AUTH secret;GET k;RESET;GET k");
    let codes: Vec<_> = replies.lines().map(|line| line.split(' ').next().unwrap()).collect();
    assert_eq!(codes, ["-NOAUTH", "-WRONGPASS", "+OK", "$-1", "+RESET", "-NOAUTH"]);
}

#[test]
fn keys_expire_without_being_touched_and_then_no_timer_is_left() {
    let mut host = open(&[]);
    host.run("SET a 1 PX 5000;SET b 1");
    host.wait(5000);
    assert_eq!(host.engine.next_delay(), Some(1));
    host.wait(1);
    assert_eq!(host.engine.server.keys.databases()[0].table().len(), 1);
    assert_eq!(host.engine.next_delay(), None);
}
