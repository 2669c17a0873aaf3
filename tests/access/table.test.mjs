// Runs every command as one user on two servers that differ only in other users' keys. They get the same time and
// entropy, so any difference between their replies is something that the user has learnt.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { readTable } from '../../scripts/table/read.mjs'
import { Arguments } from '../differential/arguments.mjs'
import { families, generators, groups } from '../differential/catalog.mjs'
import { flatten } from '../differential/scene.mjs'
import { EXAMPLES } from '../parts/commands.mjs'
import { Random } from '../support/random.mjs'
import { serverFor } from './support.mjs'

const table = readTable()
const TRIES = 40
/** Each example is also sent with a foreign key in the place of each of its first words. */
const MAX_REPLACED = 9
const UNLIMITED = { writesPerSecond: Infinity, bytesPerSecond: Infinity }
const LOGIN = { user: 'u', read: ['*:[12]', '?'], write: ['*:[12]', '?'], channels: ['*'], limits: UNLIMITED }
const isOwn = (key) => /^(.*:[12]|.)$/s.test(key)

const MORE_EXAMPLES = {
  ...EXAMPLES,
  'minium|token': ['MINIUM TOKEN t'],
  'minium.track': [...EXAMPLES['minium.find'], ['MINIUM.TRACK', '\0search:1', 'FT.SEARCH', 'i', 'walk']],
  'ft.aggregate': [
    ...EXAMPLES['ft.search'],
    'FT.AGGREGATE i walk ADDSCORES LOAD *',
    'FT.AGGREGATE i * GROUPBY 1 @g REDUCE COUNT 0',
  ],
  xclaim: ['XADD k 1-1 f v', 'XGROUP CREATE k g 0', 'XCLAIM k g c 0 1-1 FORCE JUSTID'],
  xreadgroup: ['XADD k 1-1 f v', 'XGROUP CREATE k g 0', 'XREADGROUP GROUP g c STREAMS k >'],
  georadius: ['GEOADD k 1 2 a', 'GEORADIUS k 1 2 9 km STORE a STORE b', 'GEORADIUS k 1 2 9 km STORE a'],
  georadiusbymember: [
    'GEOADD k 1 2 a',
    'GEORADIUSBYMEMBER k a 9 km STOREDIST a STOREDIST b',
    'GEORADIUSBYMEMBER k a 9 km',
  ],
}
/** Others' keys of the types that no generator makes, which the examples' indexes take in. */
const FOREIGN = [
  ['JSON.SET', 'json:3', '$', '{"t":"Walking walks far","g":"b","n":1,"p":"1,2","a":[1]}'],
  ['HSET', 'document:3', 't', 'walk walk', 'v', 'b'],
  ['FT.SUGADD', 'suggestions:3', 'apple', 1],
  ['TS.ADD', 'series:3', 1, 7, 'LABELS', 'a', 'b'],
]

const NOW = Date.now()
Date.now = () => NOW
let entropy
crypto.getRandomValues = (array) => {
  array.set(entropy.times(array.length, () => entropy.int(0, 255)))
  return array
}

const recordOf = ([name, subcommand]) =>
  table.find((it) => it.name === `${name}|${subcommand}`.toLowerCase()) ??
  table.find((it) => it.name === name.toLowerCase())

/** Each is the commands of one connection. */
function examplesOf({ name }, g) {
  const given = MORE_EXAMPLES[name]?.map((it) => (typeof it === 'string' ? it.split(' ') : it))
  const generator = generators.get(name)
  const generated = generator ? g.times(TRIES, () => flatten([name.split('|'), generator.args(g)])) : []
  return [...(given ? [given] : []), ...generated.filter((it) => generator.allowed(it)).map((it) => [it])]
}

function withForeignKeys(words, foreignKey) {
  const first = recordOf(words).name.split('|').length
  return words.slice(first, MAX_REPLACED).map((_, at) => words.with(first + at, foreignKey()))
}

async function startSide(t) {
  entropy = new Random(1)
  const server = await serverFor(t, { logins: { t: LOGIN }, config: { requirepass: 'pw' } })
  const admin = await server.socket('pw')
  const run = (commands) => Promise.all(commands.map((words) => admin.call(...words)))
  const foreignKeys = async () =>
    (await admin.call('KEYS', '*')).items.map((it) => it.text).filter((it) => !isOwn(it))
  const foreignState = async () => {
    const reads = (await foreignKeys()).sort().flatMap((key) => [
      ['ECHO', key],
      ['DUMP', key],
      ['PEXPIRETIME', key],
    ])
    const databases = (await admin.call('INFO', 'keyspace')).text.replace(/^db0.*/m, '').trim()
    return [databases, ...(await run(reads)).map(({ raw }) => raw)]
  }
  let user = await server.socket('t')
  /** A command that might wait, or change how replies come, runs in a transaction. */
  const play = async (commands) => {
    const replies = await user.transcribe(
      commands.flatMap((words) => (mayWait(words) ? [['MULTI'], words, ['EXEC']] : [words])),
    )
    return replies.map(({ raw }) => raw).join('')
  }
  const reconnect = async () => {
    user.close()
    user = await server.socket('t')
  }
  return { run, foreignKeys, foreignState, play, reconnect, socket: server.socket }
}

const mayWait = (words) => /blocking/.test(recordOf(words)?.flags) || recordOf(words)?.name === 'client|reply'

test('a command without a scope is refused', async (t) => {
  entropy = new Random(1)
  const everything = { ...LOGIN, read: ['*'], write: ['*'] }
  const user = await (await serverFor(t, { logins: { t: everything } })).socket('t')
  for (const { name, arity, scope, reply, flags = '', group } of table) {
    assert.ok(!(scope && /admin/.test(flags)), `${name} administers`)
    if (scope || !reply) continue
    const words = name.split('|')
    const { text } = await user.call(...words, ...Array(Math.abs(arity) - words.length).fill(1))
    assert.equal(text, `NOPERM User u has no permissions to run the '${name}' command`, group)
  }
})

test("no command with a scope tells of other users' keys, or changes them", async (t) => {
  const sides = [await startSide(t), await startSide(t)]
  const [full, empty] = sides
  const both = (action) => Promise.all(sides.map(action))

  // MINIUM SYNC carries a protocol, whose own simulation checks that no device gets a key outside its scope.
  for (const record of table.filter(({ name, scope }) => scope && name !== 'minium|sync')) {
    const { name } = record
    await t.test(name, async () => {
      const g = new Arguments(name, Object.keys(families))
      const group = groups.find((it) => it.name === generators.get(name)?.group) ?? {}
      const creators = [
        ...Object.values(families),
        ...Object.values(group.families ?? {}).flatMap((it) => [it, it, it]),
      ]
      const values = [
        ...(group.opening?.(g) ?? []),
        ...creators.flatMap((create) => g.times(4, () => create(g))),
      ]
      await both(({ run }) => run([['FLUSHALL'], ['FUNCTION', 'FLUSH'], ...values.map(flatten), ...FOREIGN]))
      const foreign = await full.foreignKeys()
      await empty.run([['DEL', ...foreign]])
      await full.run([
        ['SELECT', 1],
        ['SET', 'k', 'v'],
        ['SELECT', 0],
      ])
      const before = await both((side) => side.foreignState())

      let hasRun = false
      for (const [index, example] of examplesOf(record, g).entries()) {
        // What builds an index or loads a library is for the administrator.
        const closed = example.filter((words) => !recordOf(words).scope)
        const commands = example.filter((words) => !closed.includes(words))
        await both(({ run }) => run(closed))
        if (['multi', 'quit', 'reset'].includes(name)) {
          // After these, the PING that ends a transcript would get no reply.
          const replies = await both(async ({ socket }) => (await (await socket('t')).call(name)).raw)
          assert.equal(replies[0], replies[1])
          hasRun = true
          break
        }
        const [seen, expected] = await both(({ play }) => play(commands))
        const timeless = (text) => (name === 'ft.hybrid' ? text.replace(/execution_time.*/s, '') : text)
        assert.equal(timeless(seen), timeless(expected), JSON.stringify(commands))
        hasRun ||= !/^-[A-Z]+ /m.test(seen)
        if (index < 4 && name !== 'minium|token') {
          const foreignKey = () => g.oneOf(...foreign.filter((key) => key.endsWith(':3')))
          const probes = commands.flatMap((words) => withForeignKeys(words, foreignKey))
          const [seen, expected] = await both(({ play }) => play(probes))
          assert.equal(timeless(seen), timeless(expected), JSON.stringify(probes))
        }
        if (/connection|pubsub|transactions/.test(record.group)) await both((side) => side.reconnect())
      }
      assert.ok(hasRun, 'it never ran')
      assert.deepEqual(await both((side) => side.foreignState()), before)
    })
  }
})
