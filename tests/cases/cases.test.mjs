// Each JSON file here lists cases: commands, with the bytes that Redis 8.8 replies (one character is
// one byte). Redis runs them too, so a wrong expectation cannot pass for a right one.
import assert from 'node:assert/strict'
import { readdirSync, readFileSync } from 'node:fs'
import { after, before, describe, test } from 'node:test'
import { startMinium, startRedis } from '../../scripts/lib/servers.mjs'
import { respClientFor } from '../support/resp.mjs'

const here = new URL('.', import.meta.url)
const files = readdirSync(here).filter((file) => file.endsWith('.json'))

for (const [serverName, start] of Object.entries({ Minium: startMinium, Redis: startRedis })) {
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
          for (const { send, reply } of steps) {
            assert.deepEqual({ send, reply: (await client.call(...send)).raw }, { send, reply })
          }
        })
      }
    }
  })
}
