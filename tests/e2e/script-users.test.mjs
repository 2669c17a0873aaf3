// Published libraries that are built on Lua scripts, unmodified, against `minium serve`.
import assert from 'node:assert/strict'
import { after, before, describe, test } from 'node:test'
import { FlowProducer, Queue, QueueEvents, Worker } from 'bullmq'
import Redis from 'ioredis'
import { RateLimiterRedis } from 'rate-limiter-flexible'
import Redlock from 'redlock'
import { HOST, scratchDir, startMinium } from '../../scripts/lib/servers.mjs'
import { eventually } from '../support/stores.mjs'

const HOUR_MS = 3_600_000

let server
let connection
before(async () => {
  server = await startMinium({ dir: scratchDir() })
  connection = { host: HOST, port: server.port }
})
after(() => server.kill())

function closing(t, resource) {
  t.after(() => resource.close())
  return resource
}

function clientFor(t) {
  const client = new Redis(connection)
  t.after(() => client.disconnect())
  return client
}

describe('BullMQ', () => {
  const queueFor = (t, name) => closing(t, new Queue(name, { connection }))
  const workerFor = (t, name, work, options) => closing(t, new Worker(name, work, { connection, ...options }))
  const reaches = (queue, state, count) =>
    eventually(async () => (await queue.getJobCountByTypes(state)) === count)

  test('passes data, progress, results and events', async (t) => {
    const [queue, events] = [
      queueFor(t, 'plain'),
      closing(t, new QueueEvents('plain', { connection, lastEventId: '0' })),
    ]
    const progress = new Promise((resolve) => events.once('progress', ({ data }) => resolve(data)))
    const job = await queue.add('sum', { numbers: [1, 2.5], text: 'é鍵' })
    workerFor(t, 'plain', async (job) => {
      await job.updateProgress(50)
      return [job.data.numbers[0] + job.data.numbers[1], job.data.text]
    })
    assert.deepEqual(await job.waitUntilFinished(events), [3.5, 'é鍵'])
    assert.equal(await progress, 50)
  })

  test('runs jobs by priority', async (t) => {
    const [queue, order] = [queueFor(t, 'priorities'), []]
    await queue.addBulk([30, 10, 0, 20].map((priority) => ({ name: String(priority), opts: { priority } })))
    workerFor(t, 'priorities', async ({ name }) => order.push(name))
    await reaches(queue, 'completed', 4)
    assert.deepEqual(order, ['0', '10', '20', '30'])
  })

  test('holds delayed jobs until they are due or promoted', async (t) => {
    const [queue, order] = [queueFor(t, 'delays'), []]
    workerFor(t, 'delays', async ({ name }) => order.push(name))
    const late = await queue.add('late', {}, { delay: HOUR_MS })
    await queue.add('soon', {}, { delay: 100 })
    await reaches(queue, 'completed', 1)
    assert.equal(await late.getState(), 'delayed')
    await late.promote()
    await reaches(queue, 'completed', 2)
    assert.deepEqual(order, ['soon', 'late'])
  })

  test('retries with a backoff, and then gives up', async (t) => {
    const queue = queueFor(t, 'retries')
    workerFor(t, 'retries', async ({ attemptsMade }) => assert(attemptsMade === 2, `attempt ${attemptsMade}`))
    for (const attempts of [2, 3])
      await queue.add('flaky', {}, { attempts, backoff: { type: 'exponential', delay: 10 } })
    await Promise.all([reaches(queue, 'completed', 1), reaches(queue, 'failed', 1)])
    const [[completed], [failed]] = [await queue.getCompleted(), await queue.getFailed()]
    assert.deepEqual([completed.attemptsMade, failed.attemptsMade, failed.failedReason], [3, 2, 'attempt 1'])
  })

  test('runs a flow from its leaves', async (t) => {
    const node = (data, ...children) => ({ name: 'add', queueName: 'flows', data, children })
    const [queue, flows] = [queueFor(t, 'flows'), closing(t, new FlowProducer({ connection }))]
    const { job } = await flows.add(node(1, node(10, node(100), node(1000)), node(10_000)))
    const total = async (job) =>
      Object.values(await job.getChildrenValues()).reduce((a, b) => a + b, job.data)
    workerFor(t, 'flows', total, { concurrency: 3 })
    await reaches(queue, 'completed', 5)
    assert.equal((await queue.getJob(job.id)).returnvalue, 11_111)
  })

  test('keeps to a rate limit', async (t) => {
    const queue = queueFor(t, 'limited')
    await queue.addBulk(Array.from({ length: 5 }, () => ({ name: 'job' })))
    const worker = workerFor(t, 'limited', async () => {}, { limiter: { max: 2, duration: HOUR_MS } })
    await reaches(queue, 'completed', 2)
    assert((await queue.getRateLimitTtl(2)) > 0)
    await worker.close()
    assert.deepEqual(await queue.getJobCounts('completed', 'wait'), { completed: 2, wait: 3 })
  })

  test('deduplicates, schedules and obliterates', async (t) => {
    const queue = queueFor(t, 'upkeep')
    for (let i = 0; i < 3; i++) await queue.add('once', {}, { deduplication: { id: 'same' } })
    assert.equal(await queue.count(), 1)
    await queue.upsertJobScheduler('tick', { every: 20, limit: 3 })
    const worker = workerFor(t, 'upkeep', async () => {})
    await reaches(queue, 'completed', 4)
    await worker.close()
    await queue.obliterate()
    assert.deepEqual(await queue.getCompleted(), [])
  })
})

test('rate-limiter-flexible admits exactly its points, across clients', async (t) => {
  const limiters = [0, 1].map(
    () => new RateLimiterRedis({ storeClient: clientFor(t), points: 10, duration: 3600 }),
  )
  const outcomes = await Promise.allSettled(
    Array.from({ length: 30 }, (_, i) => limiters[i % 2].consume('user')),
  )
  const refusals = outcomes.flatMap(({ reason }) => reason ?? [])
  assert.equal(refusals.length, 20)
  assert(refusals.every(({ remainingPoints, msBeforeNext }) => remainingPoints === 0 && msBeforeNext > 0))
  await limiters[0].reward('user', 21)
  assert.equal((await limiters[1].consume('user')).consumedPoints, 10)
})

test('redlock gives a lock to one holder at a time', async (t) => {
  const client = clientFor(t)
  const lockerWith = (retryCount) =>
    new Redlock([clientFor(t)], { retryCount, retryDelay: 5, retryJitter: 5 })
  const lock = await lockerWith(0).lock(['a', 'b'], HOUR_MS)
  await assert.rejects(lockerWith(0).lock('b', HOUR_MS), { name: 'LockError' })
  await (await lock.extend(2 * HOUR_MS)).unlock()
  const increment = async () => {
    const held = await lockerWith(-1).lock('a', HOUR_MS)
    await client.set('guarded', Number(await client.get('guarded')) + 1)
    await held.unlock()
  }
  await Promise.all(Array.from({ length: 10 }, increment))
  assert.equal(await client.get('guarded'), '10')
})
