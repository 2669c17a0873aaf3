//! A login from its token to its end: renewal, expiry, asking again, and hibernation.

use serde::{Deserialize, Serialize};

use super::sessions::{Subject, Wait};
use super::{Access, Answer, Login};
use crate::resp::{Error, Outcome};
use crate::server::acl::Grant;
use crate::server::{Handle, Server};

pub const REFUSED: Error = Error::new("WRONGPASS the token was refused");
const OTHER_USER: Error = Error::new("WRONGPASS the token is another user's than the connection's");
const EXPIRED: Error = Error::new("WRONGPASS the token has expired");
const TIMED_OUT: Error = Error::new("TRYAGAIN the server's authenticate did not answer in time");

/// Asks a client to send MINIUM TOKEN again.
const TOKEN_REQUEST: &[u8] = b">1\r\n+token\r\n";

#[derive(Serialize, Deserialize)]
struct SavedLogin {
    grant: Grant,
    end: Option<i64>,
    recheck: Option<i64>,
}

/// The login in an answer, if the connection may have it.
fn accept(s: &mut Server, handle: Handle, answer: Answer) -> Outcome<Login> {
    let now = s.keys.now();
    let user = s.clients[handle].grant().map(|grant| &grant.user);
    match answer {
        Answer::Login(login) if login.end().is_some_and(|end| end <= now) => Err(EXPIRED),
        Answer::Login(login) if user.is_some_and(|user| user != login.user.as_bytes()) => Err(OTHER_USER),
        Answer::Login(login) => Ok(login),
        Answer::TimedOut => Err(TIMED_OUT),
        Answer::Passed | Answer::Refused(_) => Err(REFUSED),
    }
}

/// The error is the reply of a command that is waiting, or else comes unasked.
fn end_connection(s: &mut Server, handle: Handle, error: Error) {
    if !s.clients[handle].closing {
        s.send(handle, |out| out.error(&error.0));
    }
    s.close(handle);
}

impl Access {
    /// What `authenticate` has said of the token of the current command. Until it has, this sees that it is asked.
    pub(super) fn answer_about(&self, s: &Server, token: &str) -> Option<Answer> {
        let (sessions, subject) = (&mut *self.sessions.borrow_mut(), Subject::Token(token.into()));
        let wait = &mut sessions.get_or_add(s.current).wait;
        if wait.as_ref().is_none_or(|wait| wait.subject != subject) {
            let id = self.questions.borrow_mut().ask_about_token(s.current, token);
            *wait = Some(Wait { id, subject, answer: None });
        }
        wait.take_if(|wait| wait.answer.is_some())?.answer
    }

    /// Returns the milliseconds for which the login holds, or -1.
    pub(super) fn log_in(&self, s: &mut Server, token: &str, answer: Answer) -> Outcome<i64> {
        let (handle, has_timed_out) = (s.current, matches!(answer, Answer::TimedOut));
        let login = match accept(s, handle, answer) {
            Ok(login) => login,
            Err(error) if has_timed_out => return Err(error),
            Err(error) => {
                s.log_refused_token();
                // A refused renewal may be the first sign that the user has been revoked.
                if s.client().grant().is_some() {
                    s.close(handle);
                }
                return Err(error);
            }
        };
        if let Some(session) = self.sessions.borrow_mut().get(handle) {
            session.token = Some(token.into());
            session.recheck = None;
        }
        let life = login.end().map_or(-1, |end| end - s.keys.now());
        self.apply(s, handle, login);
        Ok(life)
    }

    fn apply(&self, s: &mut Server, handle: Handle, login: Login) {
        let mut sessions = self.sessions.borrow_mut();
        sessions.ends.set(handle, login.end());
        sessions.rechecks.set(handle, s.keys.now().checked_add(self.options.recheck_ms));
        drop(sessions);
        s.give_grant(handle, login.into_grant());
        self.schedule(s);
    }

    /// A timer may be late.
    pub(super) fn refuse_if_expired(&self, s: &mut Server) -> Outcome {
        let end = self.sessions.borrow().ends.get(s.current);
        if end.is_some_and(|end| end <= s.keys.now()) {
            s.client().closing = true;
            return Err(EXPIRED);
        }
        Ok(())
    }

    pub(super) fn end_expired(&self, s: &mut Server, now: i64) {
        let expired = self.sessions.borrow_mut().ends.take_due(now);
        for handle in expired {
            end_connection(s, handle, EXPIRED);
        }
    }

    /// Returns `false` if the connection's token is not known.
    fn start_recheck(&self, handle: Handle) -> bool {
        let sessions = &mut *self.sessions.borrow_mut();
        sessions.rechecks.set(handle, None);
        let session = sessions.get_or_add(handle);
        session.recheck =
            session.token.as_ref().map(|token| self.questions.borrow_mut().ask_about_token(handle, token));
        session.recheck.is_some()
    }

    fn end_by(&self, handle: Handle, time: i64) {
        let ends = &mut self.sessions.borrow_mut().ends;
        ends.set(handle, Some(ends.get(handle).map_or(time, |end| end.min(time))));
    }

    /// A connection keeps its rights until the answer comes.
    pub(super) fn start_rechecks(&self, s: &mut Server, now: i64) {
        let due = self.sessions.borrow_mut().rechecks.take_due(now);
        for handle in due {
            if !self.start_recheck(handle) {
                self.end_by(handle, now.saturating_add(self.options.resend_ms));
                s.clients.push(handle, &mut s.keys.clock, |out| out.bytes.extend_from_slice(TOKEN_REQUEST));
            }
        }
    }

    pub(super) fn end_recheck(&self, s: &mut Server, handle: Handle, answer: Answer) {
        match accept(s, handle, answer) {
            Ok(login) => self.apply(s, handle, login),
            Err(error) => end_connection(s, handle, error),
        }
    }

    /// Asks again about the connections of one user, or of all. Those whose token is not known end.
    pub fn reauthenticate(&self, s: &mut Server, user: Option<&[u8]>) {
        let (now, handles) = (s.keys.clock.read(), self.sessions.borrow().handles());
        for handle in handles {
            // An answer that is on its way may be from before the change, and may be about this user.
            if let Some(Wait { id, subject: Subject::Token(token), answer }) =
                &mut self.sessions.borrow_mut().get_or_add(handle).wait
            {
                *id = self.questions.borrow_mut().ask_about_token(handle, token);
                *answer = None;
            }
            let is_meant =
                s.clients[handle].grant().is_some_and(|it| user.is_none_or(|user| user == it.user));
            if is_meant && !self.start_recheck(handle) {
                self.end_by(handle, now);
            }
        }
        if !s.gate.is_suspended() {
            self.end_expired(s, now);
        }
        self.schedule(s);
    }

    pub(super) fn save_login(&self, s: &Server, handle: Handle) -> Option<Vec<u8>> {
        let (grant, sessions) = (s.clients[handle].grant()?.clone(), &mut *self.sessions.borrow_mut());
        // A question that is still open is asked again after waking.
        let is_asking = sessions.get(handle).is_some_and(|session| session.recheck.is_some());
        let recheck = if is_asking { Some(0) } else { sessions.rechecks.get(handle) };
        let login = SavedLogin { grant, end: sessions.ends.get(handle), recheck };
        Some(postcard::to_allocvec(&login).expect("plain data"))
    }

    pub(super) fn restore_login(&self, s: &mut Server, handle: Handle, saved: &[u8]) -> bool {
        let Ok(SavedLogin { grant, end, recheck }) = postcard::from_bytes(saved) else { return false };
        let now = s.keys.clock.read();
        if end.is_some_and(|end| end <= now) {
            end_connection(s, handle, EXPIRED);
            return false;
        }
        let mut sessions = self.sessions.borrow_mut();
        sessions.get_or_add(handle);
        sessions.ends.set(handle, end);
        sessions.rechecks.set(handle, recheck);
        drop(sessions);
        s.give_grant(handle, grant);
        self.start_rechecks(s, now);
        self.schedule(s);
        true
    }
}
