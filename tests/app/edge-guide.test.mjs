// The project of docs/guides/edge.md, as it is written there, with the tarball and on workerd.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { WebSocket } from 'ws'
import { root } from '../../scripts/lib/system.mjs'
import { deploy, PASSWORD } from '../cloudflare/support.mjs'
import { samplesOf } from '../docs/samples.mjs'
import { installedWith } from '../support/project.mjs'
import { eventually } from '../support/stores.mjs'

const GUIDE = 'docs/guides/edge.md'
const wrangler = JSON.parse(/^```json\n(.*?)^```/ms.exec(readFileSync(join(root, GUIDE), 'utf8'))[1])
/** Each sample names its file in its first line. */
const files = Object.fromEntries(samplesOf(GUIDE).map(({ code }) => [/^\/\/ (\S+)/.exec(code)[1], code]))

const { folder, load } = await installedWith()
mkdirSync(join(folder, 'src'))
for (const [name, code] of Object.entries(files)) writeFileSync(join(folder, name), code)

async function start(t, { dir, vars = { MINIUM_PASSWORD: PASSWORD } } = {}) {
  const { bindings } = wrangler.durable_objects
  const worker = await deploy(t, join(folder, wrangler.main), {
    objects: Object.fromEntries(bindings.map((binding) => [binding.name, binding.class_name])),
    date: wrangler.compatibility_date,
    minium: join(folder, 'node_modules/minium'),
    dir,
    vars,
  })
  const request = (visitor, choice) =>
    fetch(`${worker.http}/vote?choice=${choice}`, {
      method: 'POST',
      headers: { 'cf-connecting-ip': visitor },
    })
  return {
    ...worker,
    request,
    vote: async (visitor, choice) => (await request(visitor, choice)).text(),
    results: async () => (await fetch(`${worker.http}/results`)).json(),
  }
}

/** Runs page.js, and gives its client and what it prints. */
async function openPage(t, worker) {
  const printed = []
  const code = files['page.js'].replace(/^import .*/m, '').replace('ws://localhost:8787', worker.ws)
  const run = new Function('connect', 'console', `return (async () => { ${code}\nreturn db })()`)
  const db = await run((await load('minium/client')).connect, { log: (votes) => printed.push(votes) })
  t.after(() => db.close())
  return { db, printed }
}

test('each visitor votes once, and the votes outlast a crash', async (t) => {
  assert.deepEqual(wrangler.migrations[0].new_sqlite_classes, ['Poll'])
  const first = await start(t)
  assert.deepEqual(await first.results(), { noodles: '0', pizza: '0', salad: '0' })
  assert.equal(await first.vote('ada', 'soup'), 'no such choice')
  const outcomes = await Promise.all(['ada', 'ada', 'alan'].map((visitor) => first.vote(visitor, 'pizza')))
  assert.deepEqual(outcomes.sort(), ['already voted', 'counted', 'counted'])
  assert.equal((await fetch(`${first.http}/vote?choice=pizza`)).status, 404)
  await first.kill()

  const second = await start(t, { dir: first.dir })
  assert.equal(await second.vote('alan', 'salad'), 'already voted')
  assert.deepEqual(await second.results(), { noodles: '0', pizza: '2', salad: '0' })
})

test('a visitor gets five tries a minute', async (t) => {
  const worker = await start(t)
  const responses = await Promise.all(Array.from({ length: 6 }, () => worker.request('ada', 'soup')))
  assert.deepEqual(responses.map(({ status }) => status).sort(), [400, 400, 400, 400, 400, 429])
  assert.match(responses.find(({ status }) => status === 429).headers.get('retry-after'), /^[1-9]\d?$/)
  assert.equal(await worker.vote('alan', 'salad'), 'counted')
})

test('a page follows the results, and can do nothing else', async (t) => {
  const worker = await start(t)
  const { db, printed } = await openPage(t, worker)
  await eventually(() => printed.at(-1)?.salad === '0')
  await worker.vote('ada', 'salad')
  await eventually(() => printed.at(-1).salad === '1')
  for (const words of [
    ['HINCRBY', 'votes', 'salad', 1],
    ['SMEMBERS', 'voters'],
    ['HGETALL', 'another'],
  ])
    await assert.rejects(db.call(...words), { name: 'ReplyError', message: /^NOPERM/ })
})

test("the key names that a page can learn have no visitor's address", async (t) => {
  const worker = await start(t)
  const socket = new WebSocket(`${worker.ws}/live`)
  t.after(() => socket.terminate())
  let received = ''
  socket.on('message', (bytes) => {
    received += bytes
  })
  await once(socket, 'open')
  socket.send(Buffer.from('HELLO 3 AUTH viewer public\r\nCLIENT TRACKING ON BCAST\r\n'))
  await eventually(() => received.endsWith('+OK\r\n'))
  // The vote is written after the limiter's key.
  await worker.vote('192.0.2.7', 'pizza')
  await eventually(() => received.includes('\r\nvotes\r\n'))
  assert.doesNotMatch(received, /192\.0\.2\.7/)
})

test('no page gets in until the object has a password', async (t) => {
  const worker = await start(t, { vars: {} })
  assert.equal(await worker.vote('ada', 'pizza'), 'counted')
  await assert.rejects(openPage(t, worker), { name: 'ConnectionError', message: /403/ })
})
