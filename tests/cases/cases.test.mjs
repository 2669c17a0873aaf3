// Each JSON file here lists cases: commands, with the bytes that Redis 8.8 replies (one character is
// one byte). Redis runs them too, so a wrong expectation cannot pass for a right one.
// Those in modules/ were recorded from a Redis that has its modules, which the reference Redis lacks.
import assert from 'node:assert/strict'
import { readdirSync, readFileSync } from 'node:fs'
import { after, before, describe, test } from 'node:test'
import { startMinium, startRedis } from '../../scripts/lib/servers.mjs'
import { parse, respClientFor } from '../support/resp.mjs'

const here = new URL('.', import.meta.url)
const files = readdirSync(here, { recursive: true }).filter((file) => file.endsWith('.json'))

const SERVERS = [
  ['Minium', startMinium, files],
  ['Redis', startRedis, files.filter((file) => !file.startsWith('modules'))],
]

function unordered({ type, raw, items }) {
  if (!items) return raw
  const entries = items.map(unordered)
  const units = type === '%' ? entries.flatMap((it, i) => (i % 2 ? [] : it + entries[i + 1])) : entries
  return `${type}[${units.sort()}]`
}

/** What must match, by a step's `compare`. */
const VIEWS = { bytes: ({ raw }) => raw, type: ({ type }) => type, unordered }

for (const [serverName, start, files] of SERVERS) {
  describe(serverName, () => {
    let server
    before(async () => {
      server = await start()
    })
    after(() => server.kill())

    for (const file of files) {
      for (const { name, steps } of JSON.parse(readFileSync(new URL(file, here), 'utf8'))) {
        test(`${file}: ${name}`, async (t) => {
          const client = await respClientFor(t, server.port)
          await client.call('FLUSHALL')
          for (const { send, reply, compare = 'bytes' } of steps) {
            const [actual, expected] = [await client.call(...send), parse(reply, 0)].map(VIEWS[compare])
            assert.deepEqual({ send, reply: actual }, { send, reply: expected })
          }
        })
      }
    }
  })
}
