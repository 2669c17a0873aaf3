//! What the engine asks the host, and what the host answers.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::server::Handle;
use crate::server::acl::{Grant, UserLimits};

/// For `authenticate` if it has a token, and otherwise for `validate`.
#[derive(Default, Serialize)]
pub struct Question {
    pub connection: u32,
    pub id: u32,
    pub token: Option<String>,
    pub user: String,
    pub commands: Vec<Vec<String>>,
}

/// What `authenticate` has given.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Login {
    pub user: String,
    pub read: Vec<String>,
    pub write: Vec<String>,
    pub channels: Vec<String>,
    pub functions: Option<Vec<String>>,
    pub limits: UserLimits,
    /// Unix milliseconds.
    pub expires_at: Option<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Answer {
    Login(Login),
    /// `validate` has nothing against the write.
    Passed,
    /// With the message that `validate` has thrown. That of `authenticate` is never passed on.
    Refused(String),
    TimedOut,
}

impl Login {
    pub(super) fn end(&self) -> Option<i64> {
        self.expires_at.map(|time| time as i64)
    }

    pub(super) fn into_grant(self) -> Grant {
        let bytes = |texts: Vec<String>| texts.into_iter().map(String::into_bytes).collect();
        Grant {
            user: self.user.into_bytes(),
            read: bytes(self.read),
            write: bytes(self.write),
            channels: bytes(self.channels),
            functions: self.functions.map(bytes),
            limits: self.limits,
        }
    }
}

#[derive(Default)]
pub(super) struct Questions {
    pub unasked: VecDeque<Question>,
    /// Those that have yet to be acted on, each with its connection and its question's id.
    pub answers: VecDeque<(Handle, u32, Answer)>,
    last_id: u32,
}

impl Questions {
    /// Returns the question's id.
    pub fn ask(&mut self, connection: Handle, question: Question) -> u32 {
        self.last_id = self.last_id.wrapping_add(1);
        self.unasked.push_back(Question { connection: connection.0, id: self.last_id, ..question });
        self.last_id
    }

    pub fn ask_about_token(&mut self, connection: Handle, token: &str) -> u32 {
        self.ask(connection, Question { token: Some(token.into()), ..Question::default() })
    }
}
