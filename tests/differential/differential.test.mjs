import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { root } from '../../scripts/lib/system.mjs'
import { coveredElsewhere, generators } from './catalog.mjs'
import { compare } from './compare.mjs'

async function expectNoDifference(options) {
  const reports = await compare(options)
  assert.ok(reports.length === 0, reports.join('\n\n'))
}

test('random commands get the replies that Redis gives', () =>
  expectNoDifference({ seed: 1, commands: 60_000 }))

test('reopening from the log gives the same data', () =>
  expectNoDifference({ seed: 1000, commands: 6000, reopen: 'log' }))

test('reopening from a snapshot gives the same data', () =>
  expectNoDifference({ seed: 2000, commands: 6000, reopen: 'snapshot' }))

test('Redis → Minium → Redis, and Minium → Redis, end with the same data', () =>
  expectNoDifference({ seed: 3000, commands: 8000, replicate: true }))

test('every command in the table is generated, or covered by a named test', () => {
  const table = JSON.parse(readFileSync(join(root, 'pkg/dist/commands.json'), 'utf8'))
  const names = table.map(({ name }) => name.toLowerCase().replace(' ', '|'))
  assert.ok(names.includes('get'))
  assert.deepEqual(
    names.filter((name) => !generators.has(name) && !coveredElsewhere[name]),
    [],
  )
  for (const [name, { test: file, reason, through }] of Object.entries(coveredElsewhere)) {
    assert.ok(reason, `${name} needs a reason`)
    const mention = new RegExp(`\\b${through ?? name.split('|').at(-1)}\\b`, 'i')
    assert.match(readFileSync(join(root, file), 'utf8'), mention, `${file} does not use ${name}`)
  }
})
