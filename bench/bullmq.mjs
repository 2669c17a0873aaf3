// BullMQ's jobs for a second of the server's processor time. Nearly all of that work is Lua.
import assert from 'node:assert/strict'
import { Queue, Worker } from 'bullmq'
import { Redis } from 'ioredis'
import { HOST, startMinium, startRedis } from '../scripts/lib/servers.mjs'
import { range } from './data.mjs'
import { secondsIn } from './info.mjs'
import { medianRates } from './rounds.mjs'
import { startTable } from './table.mjs'

const JOBS_PER_MS = 20
const CONCURRENCY = 50
const BATCH = 500

export const queueWorkloads = Object.entries({ '100 bytes': 100, '10 KB': 10_000 }).map(([size, length]) => ({
  name: `BullMQ, jobs of ${size}`,
  length,
}))

/** @type {(port: number, jobs: number, length: number) => Promise<number>} */
async function rateOfJobs(port, jobs, length) {
  const connection = { host: HOST, port }
  const [queue, redis] = [new Queue('mail', { connection }), new Redis(connection)]
  const seconds = async () => secondsIn(await redis.info('cpu'))
  const start = await seconds()
  const job = { name: 'send', data: { text: 'x'.repeat(length) }, opts: { removeOnComplete: true } }
  for (let added = 0; added < jobs; added += BATCH) {
    await queue.addBulk(range(Math.min(BATCH, jobs - added), () => job))
  }
  const worker = new Worker('mail', async ({ data }) => data.text.length, {
    connection,
    concurrency: CONCURRENCY,
  })
  let done = 0
  await new Promise((resolve) =>
    worker.on('completed', (_, result) => {
      assert.equal(result, length)
      if (++done === jobs) resolve(undefined)
    }),
  )
  const spent = (await seconds()) - start
  await Promise.all([worker.close(), queue.close(), redis.quit()])
  return jobs / spent
}

/** @type {(chosen: typeof queueWorkloads, settings: {rounds: number, budgetMs: number}) => Promise<void>} */
export async function reportQueues(chosen, { rounds, budgetMs }) {
  const servers = { Minium: await startMinium(), Redis: await startRedis() }
  const ratio = { title: 'Minium ÷ Redis', of: 'Minium', against: ['Redis'] }
  const printRow = startTable(Object.keys(servers), [ratio], "Per second of the server's processor time")
  for (const { name, length } of chosen) {
    const measurers = Object.entries(servers).map(([server, { port }]) => [
      server,
      () => rateOfJobs(port, JOBS_PER_MS * budgetMs, length),
    ])
    printRow(name, await medianRates(Object.fromEntries(measurers), rounds))
  }
  await Promise.all(Object.values(servers).map((server) => server.kill()))
}
