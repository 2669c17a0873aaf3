import assert from 'node:assert/strict'
import { join } from 'node:path'
import { test } from 'node:test'
import ts from 'typescript'
import { readSources } from '../../scripts/layers/sources.mjs'
import { root } from '../../scripts/lib/system.mjs'
import { renderMethods } from '../../scripts/table/methods.mjs'
import { readTable, tableFiles } from '../../scripts/table/read.mjs'
import { renderCatalog, renderReference } from '../../scripts/table/reference.mjs'
import { renderTypes } from '../../scripts/table/types.mjs'

const table = readTable([...tableFiles(), join(root, 'tests/value-type/tally/commands.toml')])

test('a name with a dot gives sound TypeScript', () => {
  const [types, methods] = [renderTypes(table), renderMethods(table)]
  for (const source of [types, methods])
    assert.deepEqual(ts.transpileModule(source, { reportDiagnostics: true }).diagnostics, [])
  assert.match(types, /export interface TallySumOptions \{\n {2}'first'\?/)
  assert.match(types, /readonly tally: TallyCommands</)
  assert.match(types, /interface TallyCommands<(.+\n)+ {2}'sum'<.*>\(key: Value, options\??: TallySumOptions/)
  assert.match(methods, /tally\.add/)
})

test("a type's folder names its group in the reference and the catalog", () => {
  assert.match(renderReference(table), /## Tally\n\n.*\n.*\n\| `TALLY\.ADD key number\.\.\.`/)
  assert.equal(JSON.parse(renderCatalog(table)).find(({ name }) => name === 'TALLY.SUM').group, 'tally')
})

test("no Rust file outside the table tests a command's name", () => {
  const testsName = /command\.name(\s*[!=]=|\.(starts|ends)_with)|match(es!)?[ (]+command\.name/
  const found = [...readSources(join(root, 'src'), '.rs')].filter(([, source]) => testsName.test(source))
  assert.deepEqual(
    found.map(([path]) => path),
    ['table/keys.rs'],
  )
})
