// Each JSON file here lists cases: commands, with the bytes that Redis 8.8 replies (one character is
// one byte). Redis runs them too, so a wrong expectation cannot pass for a right one.
// Those in modules/ were recorded from a Redis that has its modules, which the reference Redis lacks.
import assert from 'node:assert/strict'
import { readdirSync, readFileSync } from 'node:fs'
import { after, before, describe, test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { startMinium, startRedis } from '../../scripts/lib/servers.mjs'
import { parse, respClientFor } from '../support/resp.mjs'

const here = new URL('.', import.meta.url)
const files = readdirSync(here, { recursive: true }).filter((file) => file.endsWith('.json'))

const SERVERS = [
  ['Minium', startMinium, files],
  ['Redis', startRedis, files.filter((file) => !file.startsWith('modules'))],
]

const NUMBER = /^-?\d+(\.\d+)?(e[-+]?\d+)?$/

/** Numbers may differ by one part in 100,000, since Redis computes scores and distances in single precision. */
function near(actual, expected) {
  if (actual.type !== expected.type || actual.items?.length !== expected.items?.length) return false
  if (expected.items) return expected.items.every((item, place) => near(actual.items[place], item))
  if (actual.type === ':' || ![actual, expected].every(({ text }) => NUMBER.test(text)))
    return actual.raw === expected.raw
  return Math.abs(actual.text - expected.text) <= 1e-5 * Math.abs(expected.text)
}

function unordered({ type, raw, items }) {
  if (!items) return raw
  const entries = items.map(unordered)
  const units = type === '%' ? entries.flatMap((it, i) => (i % 2 ? [] : it + entries[i + 1])) : entries
  return `${type}[${units.sort()}]`
}

/** Whether a reply matches, by a step's `compare`. */
const COMPARISONS = {
  bytes: (actual, expected) => actual.raw === expected.raw,
  type: (actual, expected) => actual.type === expected.type,
  unordered: (actual, expected) => unordered(actual) === unordered(expected),
  near,
  // Of a reply with names and values, the case has only some.
  named: (actual, expected) =>
    actual.type === expected.type &&
    expected.items.every((name, place) => {
      if (place % 2) return true
      const found = actual.items.findIndex((item, at) => at % 2 === 0 && item.raw === name.raw)
      return found >= 0 && near(actual.items[found + 1], expected.items[place + 1])
    }),
}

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
          for (const { send, reply, compare = 'bytes', settle } of steps) {
            // For a deadline of one millisecond.
            if (settle) await sleep(5)
            const actual = await client.call(...send)
            if (!COMPARISONS[compare](actual, parse(reply, 0))) {
              assert.deepEqual({ send, reply: actual.raw }, { send, reply })
            }
          }
        })
      }
    }
  })
}
