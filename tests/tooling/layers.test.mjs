import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { test } from 'node:test'
import { findUpwardImports } from '../../scripts/layers/rust.mjs'
import { findFolderCycles } from '../../scripts/layers/typescript.mjs'
import { root } from '../../scripts/lib/system.mjs'

const upward = (path, source) => findUpwardImports(new Map([[path, source]]))
const cycles = (files) => findFolderCycles(new Map(Object.entries(files)))

test('each way to name a higher module is found', () => {
  for (const [path, source] of [
    ['keyspace/mod.rs', 'use crate::server::Server;'],
    ['keyspace/mod.rs', 'use super::server::Server;'],
    ['keyspace/entry.rs', 'use super::super::server::Server;'],
    ['keyspace/entry.rs', 'use crate::{types::{set, list}, server::{self, Mode}};'],
    ['keyspace/entry.rs', "fn f<'a>(x: &'a u8) { g('\"', \"//\"); crate::server::f() }"],
    ['keyspace/entry.rs', 'mod tests { use minium::server; }'],
    ['keyspace/entry.rs', 'mod tests { fn f() {} } use super::super::server;'],
  ])
    assert.deepEqual(
      upward(path, source),
      [`src/${path}:1 names server, which is not below keyspace`],
      source,
    )
  assert.match(upward('work.rs', '\nuse crate::*;')[0], /work\.rs:2 names \*/)
  assert.match(upward('unplaced/mod.rs', '')[0], /src\/unplaced has no place among the layers/)
})

test('what points down, stays within a module or is not code passes', () => {
  for (const source of [
    'use crate::{types::server, keyspace::Entry};',
    'use super::server;',
    'use crate::keyspace::minium::server;',
    'mod tests { use super::super::server; }',
    '// crate::server\n/* crate::server */ f("crate::server \\" crate::server", r#" " crate::server"#);',
    'pub(crate) fn server() {}',
  ])
    assert.deepEqual(upward('keyspace/entry.rs', source), [], source)
})

test('a cycle of folders is found, whatever the kind of import', () => {
  for (const back of [
    "import { a } from '../a/one.js'",
    "export type { A } from '../a/two.js'",
    "import('../a/one.js')",
  ]) {
    const found = cycles({
      'a/one.ts': "import '../top.js'",
      'top.ts': "export * from './b/deep/x.js'",
      'b/y.ts': back,
    })
    assert.equal(found.length, 1, back)
    assert.match(found[0], /a\/one\.ts imports top\.js, top\.ts imports b\/deep\/x\.js, b\/y\.ts imports a\//)
  }
})

test("an entry and the folder of its name are apart, and a folder's files may import each other", () => {
  const files = {
    'node.ts': "import './open.js'; import './node/a.js'",
    'open.ts': "import './node/b.js'; import 'node'",
    'node/a.ts': "import './b.js'",
    'node/b.ts': "import './a.js'",
  }
  assert.deepEqual(cycles(files), [])
})

test('a generated file may take types from the module that imports it, and no values', () => {
  const withImport = (line) => cycles({ 'api.ts': "import './generated/a.js'", 'generated/a.ts': line })
  assert.equal(withImport("import type { A } from '../api.js'").length, 0)
  assert.equal(withImport("import { a } from '../api.js'").length, 1)
})

test('the check fails on a fault in either language, and only then', (t) => {
  const project = mkdtempSync(join(tmpdir(), 'minium-layers-'))
  t.after(() => rmSync(project, { recursive: true }))
  const checkWith = (files) => {
    for (const [path, source] of Object.entries(files)) {
      mkdirSync(dirname(join(project, path)), { recursive: true })
      writeFileSync(join(project, path), source)
    }
    return spawnSync(process.execPath, [join(root, 'scripts/layers/check.mjs'), project]).status
  }
  assert.equal(checkWith({ 'src/resp/mod.rs': '', 'pkg/src/a/a.ts': "import '../b/b.js'" }), 0)
  assert.equal(checkWith({ 'src/resp/mod.rs': 'use crate::web;' }), 1)
  assert.equal(checkWith({ 'src/resp/mod.rs': '', 'pkg/src/b/b.ts': "import '../a/a.js'" }), 1)
})
