//! Users who log in with a token, under a clock and hooks that the test controls.

use minium::access::{Access, Answer, Login, Options, Question};
use minium::engine::Machine;
use minium::server::Handle;
use minium::server::acl::UserLimits;

use super::disk::Disk;
use super::host::{Host, START};

const RECHECK_MS: i64 = 60_000;
const RESEND_MS: i64 = 10_000;

fn texts(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| text.to_string()).collect()
}

fn ada() -> Login {
    Login { user: "ada".into(), read: texts(&["a:*", "all:*"]), write: texts(&["a:*"]), ..Login::default() }
}

fn open(validates: bool) -> Host {
    let mut host = Host::open(&Disk::default(), &[]).unwrap();
    let options = Options { validates, recheck_ms: RECHECK_MS, resend_ms: RESEND_MS };
    Access::install(&mut host.engine.server, options);
    host.engine.server.reset(host.connection);
    host
}

fn logged_in(validates: bool, login: Login) -> Host {
    let mut host = open(validates);
    assert_eq!(host.ask("MINIUM TOKEN secret").token.as_deref(), Some("secret"));
    assert!(host.answer_with(1, Answer::Login(login)).starts_with(':'));
    host
}

impl Host {
    fn question(&mut self) -> Option<Question> {
        let s = &mut self.engine.server;
        Access::of(s).unwrap().next_question(s)
    }

    /// Sends commands, of which the first must wait for a hook.
    fn ask(&mut self, commands: &str) -> Question {
        self.send(&(commands.replace(';', "\n") + "\n"));
        self.question().expect("a question")
    }

    fn tell(&mut self, id: u32, answer: Answer) {
        let s = &mut self.engine.server;
        Access::of(s).unwrap().answer(s, self.connection, id, answer);
    }

    fn answer_with(&mut self, id: u32, answer: Answer) -> String {
        self.tell(id, answer);
        self.settle()
    }

    fn reauthenticate(&mut self, user: Option<&[u8]>) {
        let s = &mut self.engine.server;
        Access::of(s).unwrap().reauthenticate(s, user);
    }

    /// Lets time pass, until a question is due.
    fn question_after(&mut self, milliseconds: i64) -> Option<Question> {
        self.time.set(self.time.get() + milliseconds);
        self.engine.tick();
        self.question()
    }

    fn hibernate(&mut self, milliseconds: i64) -> Vec<u8> {
        let state = self.engine.server.put_to_sleep(self.connection).unwrap();
        let mut woken = open(true);
        woken.time.set(self.time.get() + milliseconds);
        woken.engine.server.disconnect(woken.connection);
        woken.engine.server.host.hibernates = true;
        let handles: Vec<Handle> = woken.engine.server.wake(&[&state]);
        woken.connection = handles[0];
        *self = woken;
        state
    }
}

#[test]
fn a_connection_gets_nothing_without_a_token() {
    let mut host = open(false);
    assert_eq!(host.run("GET a:1"), "-NOAUTH Authentication required.\r\n");
    assert!(host.run("AUTH default anything").starts_with("-WRONGPASS"));
    let question = host.ask("MINIUM TOKEN bad; PING");
    assert_eq!(
        host.answer_with(question.id, Answer::Refused("why".into())),
        "-WRONGPASS the token was refused\r\n-NOAUTH Authentication required.\r\n"
    );
}

#[test]
fn commands_wait_for_the_login_and_keep_to_its_scope() {
    let mut host = open(false);
    let question = host.ask("MINIUM TOKEN t; SET a:1 x; SET all:1 x; GET all:1; EXISTS b:1; KEYS *");
    assert_eq!(host.settle(), "");
    let login = Login { expires_at: Some((START + 5000) as f64), ..ada() };
    let denied = "-NOPERM No permissions to access a key\r\n";
    assert_eq!(
        host.answer_with(question.id, Answer::Login(login)),
        format!(":5000\r\n+OK\r\n{denied}$-1\r\n{denied}*1\r\n$3\r\na:1\r\n")
    );
    assert_eq!(host.wait(4999), "");
    assert_eq!(host.wait(1), "-WRONGPASS the token has expired\r\n");
    assert!(host.ended);
}

#[test]
fn a_late_timer_gives_an_expired_token_no_command() {
    let mut host = logged_in(false, Login { expires_at: Some((START + 5000) as f64), ..ada() });
    host.time.set(START + 5000);
    assert_eq!(host.run("SET a:1 x; PING"), "-WRONGPASS the token has expired\r\n");
    assert!(host.ended);
    assert_eq!(host.engine.server.keys.total_len(), 0);
}

#[test]
fn validate_decides_each_write_and_a_transaction_whole() {
    let mut host = logged_in(true, ada());
    let question = host.ask("set a:1 x; GET a:1");
    assert_eq!((&*question.user, question.commands), ("ada", vec![texts(&["SET", "a:1", "x"])]));
    assert_eq!(host.answer_with(question.id, Answer::Passed), "+OK\r\n$1\r\nx\r\n");

    let question = host.ask("MULTI; DEL a:1; GET a:1; EXEC; GET a:1");
    assert_eq!(question.commands, [texts(&["DEL", "a:1"]), texts(&["GET", "a:1"])]);
    assert_eq!(
        host.answer_with(question.id, Answer::Refused("not\r\n+OK".into())),
        "+OK\r\n+QUEUED\r\n+QUEUED\r\n-EXECABORT Transaction discarded because of: REJECTED not  +OK\r\n$1\r\nx\r\n"
    );
}

#[test]
fn an_answer_serves_only_its_own_question() {
    let mut host = logged_in(true, ada());
    let first = host.ask("SET a:1 x");
    assert!(host.answer_with(first.id, Answer::TimedOut).starts_with("-TRYAGAIN"));
    let second = host.ask("SET a:1 x");
    assert_eq!(host.answer_with(first.id, Answer::Passed), "");
    host.engine.server.disconnect(host.connection);
    assert_eq!(host.answer_with(second.id, Answer::Passed), "");
    assert_eq!(host.engine.server.keys.total_len(), 0);
}

#[test]
fn writes_past_the_rate_wait_and_larger_ones_are_refused() {
    let limits = UserLimits { writes_per_second: 1.0, write_bytes: 20.0, ..UserLimits::default() };
    let mut host = logged_in(false, Login { limits, ..ada() });
    assert_eq!(host.run("SET a:1 123456789012345"), "-ERR a write can have 20 bytes at the most\r\n");
    assert_eq!(host.run(&"SET a:1 x;".repeat(13)), "+OK\r\n".repeat(10));
    assert_eq!(host.wait(1), "+OK\r\n");
    assert_eq!(host.wait(999), "");
    assert_eq!(host.wait(1001), "+OK\r\n".repeat(2));
}

#[test]
fn ten_thousand_small_writes_do_not_wait() {
    let mut host = logged_in(false, ada());
    assert_eq!(host.run(&"HSET a:1 status closed;".repeat(10_000)).lines().count(), 10_000);
}

#[test]
fn a_recheck_narrows_or_ends_a_login() {
    let mut host = logged_in(false, ada());
    assert_eq!(host.run("BLPOP a:list 0"), "");
    assert!(host.question_after(RECHECK_MS - 1).is_none());
    let question = host.question_after(1).unwrap();
    assert_eq!(question.token.as_deref(), Some("secret"));
    let narrower = Login { write: Vec::new(), ..ada() };
    assert_eq!(
        host.answer_with(question.id, Answer::Login(narrower)),
        "-NOPERM No permissions to access a key\r\n"
    );
    let question = host.question_after(RECHECK_MS).unwrap();
    let other = Login { user: "bob".into(), ..ada() };
    assert!(host.answer_with(question.id, Answer::Login(other)).starts_with("-WRONGPASS"));
    assert!(host.ended);
}

#[test]
fn reauthenticate_does_not_trust_an_answer_that_was_on_its_way() {
    let mut host = open(false);
    let early = host.ask("MINIUM TOKEN t");
    host.reauthenticate(Some(b"ada"));
    let late = host.question().unwrap();
    assert_eq!(host.answer_with(early.id, Answer::Login(ada())), "");
    assert!(host.answer_with(late.id, Answer::Refused(String::new())).starts_with("-WRONGPASS"));
}

#[test]
fn hibernation_keeps_the_grant_and_drops_the_token() {
    let mut host = logged_in(true, Login { user: "default".into(), ..ada() });
    let state = host.hibernate(1000);
    assert!(!state.windows(6).any(|bytes| bytes == b"secret"));
    assert_eq!(host.run("GET a:1; GET b:1"), "$-1\r\n-NOPERM No permissions to access a key\r\n");

    host.hibernate(RECHECK_MS);
    assert_eq!(host.settle(), ">1\r\n+token\r\n");
    let question = host.ask("MINIUM TOKEN again");
    let login = Login { user: "default".into(), ..ada() };
    assert_eq!(host.answer_with(question.id, Answer::Login(login)), ":-1\r\n");
    assert_eq!(host.wait(RESEND_MS) + &host.run("PING"), "+PONG\r\n");

    host.hibernate(RECHECK_MS);
    assert_eq!(host.wait(RESEND_MS), ">1\r\n+token\r\n-WRONGPASS the token has expired\r\n");
    assert!(host.ended);
}

#[test]
fn a_connection_without_its_token_ends_when_it_is_to_be_checked_at_once() {
    let mut host = logged_in(true, ada());
    host.hibernate(0);
    host.reauthenticate(Some(b"bob"));
    assert_eq!(host.run("PING"), "+PONG\r\n");
    host.reauthenticate(Some(b"ada"));
    assert!(host.settle().starts_with("-WRONGPASS") && host.ended);
}

#[test]
fn a_connection_does_not_hibernate_with_a_token_in_its_input() {
    let mut host = logged_in(false, ada());
    host.run("BLPOP a:list 0; PING");
    assert!(host.engine.server.put_to_sleep(host.connection).is_some());
    host.run("MINIUM TOKEN secret");
    assert!(host.engine.server.put_to_sleep(host.connection).is_none());
}

#[test]
fn a_host_that_hibernates_gets_no_timer_for_a_recheck() {
    let mut host = logged_in(true, ada());
    host.hibernate(0);
    host.wait(2000);
    assert_eq!(host.engine.next_delay(), None);
}
