// Callers that go away without a word, at each compatibility date.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { connect as dial } from 'node:net'
import { join } from 'node:path'
import { test } from 'node:test'
import { Redis } from '@upstash/redis'
import { connect } from 'minium'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { samplesOf } from '../docs/samples.mjs'
import { statistic } from '../network/support.mjs'
import { eventually } from '../support/stores.mjs'
import { DATES, deploy, PASSWORD, workerFor } from './support.mjs'

/** Sends a REST request, and resolves to its socket. */
async function request(url, commands) {
  const { hostname, port, pathname } = new URL(url)
  const [socket, body] = [dial({ host: hostname, port }).resume(), JSON.stringify(commands)]
  await once(socket, 'connect')
  const headers = `host: store\r\nauthorization: Bearer ${PASSWORD}\r\ncontent-length: ${body.length}`
  socket.write(`POST ${pathname} HTTP/1.1\r\n${headers}\r\n\r\n${body}`)
  return socket
}

/** Runs a sample of the docs as it is written. */
async function deploySample(t, marker, date) {
  const { code } = samplesOf('docs/cloudflare.md').find(({ code }) => code.includes(marker))
  const entry = join(scratchDir(), 'index.mjs')
  writeFileSync(entry, code)
  return deploy(t, entry, { objects: { STORE: 'MiniumObject' }, vars: { MINIUM_PASSWORD: PASSWORD }, date })
}

for (const date of DATES) {
  test(`a Worker's request takes its connections with it, at ${date}`, async (t) => {
    const { run, statistic } = await workerFor(t, { date })
    // The object's own client, and the one that asks.
    const allHaveGone = () => eventually(async () => (await statistic('o', 'connected_clients')) === 2, 5000)
    await run('giveUp', 'o')
    await allHaveGone()
    await run('call', 'o', 'RPUSH', 'jobs', 'next')
    assert.equal(await run('call', 'o', 'LPOP', 'jobs'), 'next')

    const keys = Array.from({ length: 10 }, (_, i) => `count:${i}`)
    for (let round = 0; round < 10; round++) await Promise.all(keys.map((key) => run('watch', 'o', key)))
    assert.deepEqual(await run('call', 'o', 'MGET', ...keys), Array(10).fill('10'))
    await allHaveGone()
  })

  test(`in the docs' Worker, a REST client that has left takes no job, at ${date}`, async (t) => {
    const worker = await deploySample(t, '.fetch(request)', date)
    await assert.rejects(connect(worker.ws), /NOAUTH/)
    const db = await connect(worker.ws, { password: PASSWORD, timeout: 100 })
    t.after(() => db.close())
    const blocked = (count) => eventually(async () => (await statistic(db, 'blocked_clients')) === count)

    const leavers = [
      await request(worker.http, ['BLPOP', 'jobs', 0]),
      await request(`${worker.http}/pipeline`, [['PING'], ['BLMOVE', 'jobs', 'taken', 'LEFT', 'LEFT', 0]]),
    ]
    await blocked(2)
    for (const socket of leavers) await once(socket.destroy(), 'close')
    await db.rpush('jobs', 'one')
    await blocked(0)
    assert.deepEqual(await db.lrange('jobs', 0, -1), ['one'])
    await db.del('jobs')

    // Those that stay are served, each once, and one that loses a turn gets the next.
    const rest = new Redis({ url: worker.http, token: PASSWORD, enableAutoPipelining: false })
    const pops = [1, 2].map(() => rest.exec(['BLPOP', 'jobs', 0]))
    await blocked(2)
    await db.rpush('jobs', 'two')
    assert.deepEqual(await Promise.race(pops), ['jobs', 'two'])
    await db.rpush('jobs', 'three')
    assert.deepEqual((await Promise.all(pops)).map(([, job]) => job).sort(), ['three', 'two'])
    assert.equal(await rest.exec(['BLPOP', 'jobs', 0.05]), null)
  })

  test(`the docs' first Worker counts, at ${date}`, async (t) => {
    const { http } = await deploySample(t, "incr('visits')", date)
    for (const count of ['1', '2']) assert.equal(await (await fetch(http)).text(), count)
  })
}

test("an object's client outlasts its events, and follows a store that is reset", async (t) => {
  const { run, statistic } = await workerFor(t)
  await run('caller', 'c', 'call', 'o', 'SUBSCRIBE', 'news')
  assert.equal(await run('call', 'o', 'PUBLISH', 'news', 'first'), 1)
  await eventually(async () => (await run('caller', 'c', 'messages')).length === 1)
  await run('reset', 'o')
  await eventually(() => run('call', 'o', 'PUBLISH', 'news', 'second'))
  await eventually(async () => `${await run('caller', 'c', 'messages')}` === 'first,second')
  await run('caller', 'c', 'close')
  await eventually(async () => (await statistic('o', 'connected_clients')) === 2, 5000)
})
