//! What a device tells its app: one line, which it publishes whenever that changes.

use super::Device;
use crate::server::{Server, Topic};
use crate::text::element::Text;

/// A device stays connected while this has a subscriber.
const CHANNEL: &[u8] = b"__minium__:sync";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Code {
    Network,
    Login,
    Server,
    Storage,
    OtherUser,
    Reset,
    Left,
}

pub struct Problem {
    pub code: Code,
    pub message: String,
}

impl Problem {
    pub fn new(code: Code, message: &str) -> Self {
        Self { code, message: message.replace(char::is_control, " ") }
    }
}

pub fn is_wanted(s: &Server) -> bool {
    s.pubsub.subscribers[Topic::Channel as usize].parties(CHANNEL).next().is_some()
}

impl Device {
    pub(super) fn status_line(&self) -> Vec<u8> {
        let numbers = [
            u64::from(self.run),
            u64::from(self.link.as_ref().is_some_and(|link| link.round.is_some())),
            self.queue.len() as u64,
            self.queue.reports as u64,
            self.dialling.awaited_login(),
            self.confirmed,
        ];
        let mut line = Vec::new();
        for number in numbers {
            line.extend_from_slice(&Text::from(number as i64));
            line.push(b' ');
        }
        let names = ["NETWORK ", "LOGIN ", "SERVER ", "STORAGE ", "OTHER_USER ", "RESET ", "LEFT "];
        let (code, message) =
            self.problem.as_ref().map_or(("- ", ""), |it| (names[it.code as usize], &it.message));
        [&line, code.as_bytes(), message.as_bytes()].concat()
    }

    pub(super) fn announce(&mut self, s: &mut Server) {
        let line = self.status_line();
        if self.announced != line {
            s.publish(Topic::Channel, CHANNEL, &line);
            self.announced = line;
        }
    }
}
