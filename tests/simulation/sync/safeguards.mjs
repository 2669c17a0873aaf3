// The safeguards of sync, each with an edit that takes it away. `npm run simulate:safeguards` applies one at a time to a
// copy of the sources, and expects the simulation to fail.

/** @type {Record<string, [file: string, from: string, to: string]>} */
export const safeguards = {
  'store-record': ['src/sync/hub/deciding.rs', 'Ledger::store(s, &session.name, &mut session.record);', ''],
  'only-next-number': ['src/sync/hub/deciding.rs', '*number != next ||', '*number < next ||'],
  'keep-rejections': [
    'src/sync/history.rs',
    'rejection.last > settled',
    'rejection.last == u64::MAX - settled',
  ],
  'all-or-nothing': ['src/sync/mutation.rs', 'trace.undo(s);', ''],
  guards: ['src/sync/mutation.rs', 'found != *expected =>', 'found != *expected && false =>'],
  'first-sync': [
    'src/sync/device/commands.rs',
    'uploads(s, &|key| !local.matches(key))?',
    'uploads(s, &|_| false)?',
  ],
  validate: [
    'src/sync/hub/deciding.rs',
    'Vetting::Refused(error) => candidate.refusal = Some(error)',
    'Vetting::Refused(_) => {}',
  ],
  'store-sent': ['src/sync/device/link.rs', 'self.progress.store(s);', ''],
  'unknown-outcome': [
    'src/sync/history.rs',
    'Self { decided: hello.sent, rejections: vec![unknown], ..Self::default() }',
    'Self { decided: unknown.first - 1, ..Self::default() }',
  ],
  'server-id-and-gaps': [
    'src/sync/history.rs',
    '!position.has_passed(seen, gaps)',
    '!position.has_passed(seen, gaps) && false',
  ],
  fork: ['src/sync/history.rs', 'record.decided > hello.sent', 'false'],
  'flush-notes': ['src/server/notes.rs', '|= name.starts_with(SYNC_PREFIX)', '|= false'],
  'other-user': [
    'src/sync/hub/commands.rs',
    'user != s.client().user_name()',
    'user != s.client().user_name() && false',
  ],
  'scope-of-effects': [
    'src/sync/hub/routing.rs',
    'keys.iter().all(|key| can_repeat(',
    'keys.iter().any(|key| can_repeat(',
  ],
  'owed-keys': ['src/sync/hub/routing.rs', 'session.has(key) && session.is_current(key)', 'session.has(key)'],
  'local-keys': ['src/sync/hub/session.rs', '&& !self.hello.local.matches(key)', ''],
  'new-rights': [
    'src/sync/hub/mod.rs',
    'Some(rights) => self.set_rights(s, handle, rights)',
    'Some(_) => {}',
  ],
  'keys-that-leave': [
    'src/sync/hub/comparison.rs',
    'theirs.into_keys().for_each(|key| self.owe(key.into()));',
    '',
  ],
  'undo-beneath': [
    'src/sync/device/rebase.rs',
    'keys.iter().for_each(|key| self.uncover(s, args[key.index]));',
    '',
  ],
  replay: [
    'src/sync/device/rebase.rs',
    'pending.mutation.run(s, rules, 0, true)',
    'crate::sync::mutation::Mutation::default().run(s, rules, 0, true)',
  ],
  'hide-expired': [
    'src/sync/device/expiry.rs',
    'database == 0 && !local.matches(&key)',
    'database == 0 && local.matches(&key) && false',
  ],
  'time-of-write': [
    'src/keyspace/mod.rs',
    'self.made_at.unwrap_or_else(|| self.clock.now())',
    'self.clock.now()',
  ],
  'clock-skew': ['src/sync/hub/deciding.rs', '{ 0 } else { self.skew }', '{ 0 } else { 0 }'],
  'confirm-decided': ['src/sync/device/receiving.rs', '&& *last <= changes.decided', '&& *last < u64::MAX'],
  'resume-same-rights': ['src/sync/hub/comparison.rs', '|then| then == self.rights', '|_| true'],
  'resume-when-whole': ['src/sync/device/link.rs', '.filter(|_| self.progress.is_whole)', ''],
  'resume-when-known': ['src/sync/hub/directory.rs', 'count >= self.since', 'count >= self.since.min(0)'],
  'resume-stamps': ['src/sync/hub/comparison.rs', 'listed.stamp > count &&', 'listed.stamp > count + 1 &&'],
  'gateway-watch': ['src/sync/hub/gateway/pass.rs', 'b"WATCH"]', 'b"EXISTS"]'],
  'gateway-barrier': ['src/sync/hub/gateway/mod.rs', '&& pass.has_passed_barrier', ''],
  'gateway-undo': ['src/sync/hub/gateway/trial.rs', '|s| self.trace.undo(s)', '|_| drop(&self.trace)'],
}
