// npm run soak -- [--minutes N]: a mixed load on a stored primary and replica, which are killed in turn.
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { parseArgs } from 'node:util'
import { connect } from 'minium'
import { HOST, scratchDir, startMinium } from '../../scripts/lib/servers.mjs'
import { statistic } from '../network/support.mjs'
import { assertSameData, node } from '../replication/support.mjs'
import { Random } from '../support/random.mjs'

const { values } = parseArgs({ options: { minutes: { type: 'string', default: '10' } } })
const end = Date.now() + values.minutes * 60_000
const WRITERS = 16
const KILL_EVERY_MS = 20_000
const endings = []
const context = { after: (ending) => endings.push(ending) }

async function restartable(config) {
  const dir = scratchDir()
  const server = { now: await startMinium({ dir, config }) }
  const options = { dir, config: { ...config, port: String(server.now.port) } }
  server.restart = async () => {
    await server.now.kill()
    server.now = await node(context, 'Minium', options)
  }
  await server.restart()
  server.db = await connect(`redis://${HOST}:${server.now.port}`, { timeout: 60_000 })
  return server
}

const primary = await restartable({})
const replica = await restartable({ replicaof: `${HOST} ${primary.now.port}` })

/** Each transaction counts itself, so the counter tells whether one with an unknown outcome ran. */
async function write(writer) {
  const [random, counter] = [new Random(writer), `count:${writer}`]
  let count = 0
  while (Date.now() < end) {
    const [key, value] = [random.int(0, 999), 'v'.repeat(random.oneOf(5, 60, 700, 9000))]
    const batch = primary.db
      .multi()
      .incr(counter)
      .set(`text:${key}`, value)
      .set(`brief:${key}`, value, 'PX', 2000)
    batch
      .lpush(`list:${key % 9}`, value)
      .ltrim(`list:${key % 9}`, 0, 99)
      .zincrby('board', 1, key)
    batch
      .xadd('events', 'MAXLEN', 500, '*', 'key', key)
      .hset(`hash:${key % 99}`, key, value)
      .del(`hash:${key % 101}`)
    try {
      const [[, counted]] = await batch
        .eval("return redis.call('SADD', KEYS[1], ARGV[1])", 1, 'seen', key)
        .exec()
      assert.equal(counted, ++count)
    } catch (error) {
      if (!['UnknownOutcomeError', 'ConnectionError'].includes(error.name)) throw error
      const stored = Number(await primary.db.get(counter))
      assert.ok(stored === count || stored === count + 1, `${counter} is ${stored} after ${count} replies`)
      count = stored
    }
  }
  return count
}

/** The primary is spared the second half, so that a leak has time to show. */
async function disturb() {
  const sizes = []
  for (let turn = 0; Date.now() + KILL_EVERY_MS < end; turn++) {
    await sleep(KILL_EVERY_MS)
    const isLate = end - Date.now() < values.minutes * 30_000
    if (isLate) sizes.push(await statistic(primary.db, 'used_memory_rss'))
    await (turn % 2 || isLate ? replica : primary).restart()
  }
  return sizes
}

const [sizes, ...counts] = await Promise.all([
  disturb(),
  ...Array.from({ length: WRITERS }, (_, writer) => write(writer)),
])
const total = counts.reduce((sum, count) => sum + count)
const scores = (await primary.db.zrange('board', 0, -1, 'WITHSCORES')).filter((_, i) => i % 2)
assert.equal(
  scores.reduce((sum, score) => sum + Number(score), 0),
  total,
)
await sleep(2500)
await assertSameData(replica.now, primary.now)
console.log(
  `${total} transactions. The primary's memory, in MB: ${sizes.map((it) => (it / 2 ** 20).toFixed(1)).join(' ')}`,
)
assert.ok(sizes.at(-1) <= 1.15 * sizes[sizes.length >> 1], 'memory is growing')
await Promise.all([primary.db.close(), replica.db.close(), ...endings.map((ending) => ending())])
