// validate, the limits on writes, and users who may only call functions.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { clientFor } from '../network/support.mjs'
import { eventually, mountDisk, openFor } from '../support/stores.mjs'
import { ADA, latch, rest, serverFor } from './support.mjs'

const adaOf = (t, server) => clientFor(t, server.url, { token: 'ada-token' })

test('validate sees each write before it is applied, and no read', async (t) => {
  const seen = []
  const validate = async (write) => void seen.push({ ...write, before: await server.db.get('ada:1') })
  const server = await serverFor(t, { validate })
  const db = await adaOf(t, server)
  await db.call('sEt', 'ada:1', 'é')
  await Promise.all([
    db.get('ada:1'),
    db.sort('ada:list'),
    db.multi().get('ada:1').exec(),
    db.eval_ro('return 1', 0),
  ])
  await assert.rejects(db.set('bob:1', 'x'), /NOPERM/)
  await db.multi().set('ada:1', 'b').get('ada:1').exec()
  await db.eval('return redis.call("del", KEYS[1])', 1, 'ada:1')
  await rest(server.restUrl, 'bob-token', ['xgroup', 'create', 'bob:s', 'g', '$', 'mkstream'])
  await server.db.set('ada:1', 'own')
  assert.deepEqual(seen, [
    { user: 'ada', commands: [['SET', 'ada:1', 'é']], before: null },
    {
      user: 'ada',
      commands: [
        ['SET', 'ada:1', 'b'],
        ['GET', 'ada:1'],
      ],
      before: 'é',
    },
    { user: 'ada', commands: [['EVAL', 'return redis.call("del", KEYS[1])', '1', 'ada:1']], before: 'b' },
    { user: 'bob', commands: [['XGROUP', 'CREATE', 'bob:s', 'g', '$', 'mkstream']], before: null },
  ])
})

test('a write is rejected with what validate throws, as one line', async (t) => {
  t.mock.method(console, 'error', () => {})
  const verdicts = {
    error: () => Promise.reject(new Error('No\r\n+OK')),
    text: () => Promise.reject('x'.repeat(5000)),
    nothing: () => Promise.reject(undefined),
    no: () => false,
    hangs: latch,
  }
  const validate = ({ commands }) => verdicts[commands.at(-1)[2]]?.()
  const server = await serverFor(t, { validate, hookTimeout: 200 })
  const db = await adaOf(t, server)
  const outcomes = await Promise.allSettled(
    [...Object.keys(verdicts), 'fine'].map((it) => db.append('ada:1', it)),
  )
  assert.deepEqual(
    outcomes.map(({ value, reason }) => value ?? reason.message),
    [
      'REJECTED No  +OK',
      `REJECTED ${'x'.repeat(1000)}`,
      'REJECTED the server does not allow this write',
      'REJECTED the server does not allow this write',
      "TRYAGAIN the server's validate did not answer in time",
      4,
    ],
  )
  await assert.rejects(db.multi().set('ada:2', 'fine').set('ada:3', 'no').exec(), /REJECTED/)
  const commands = [
    ['SET', 'ada:2', 'fine'],
    ['SET', 'ada:3', 'no'],
  ]
  assert.match((await rest(server.restUrl, 'ada-token', commands, '/multi-exec'))[1].error, /REJECTED/)
  assert.deepEqual(await server.db.keys('*'), ['ada:1'])
})

test('a write that waits for validate obeys what happens meanwhile', async (t) => {
  let [asked, verdict] = []
  const validate = () => {
    asked.open()
    return verdict
  }
  const server = await serverFor(t, { validate })
  for (const [meanwhile, expected] of [
    [() => server.db.set('ada:watched', 1), /^\*-1/],
    [(socket) => socket.close(), /closed/],
    [
      () => server.reauthenticate(void Object.assign(server.logins, { 'ada-token': { ...ADA, write: [] } })),
      /NOPERM/,
    ],
  ]) {
    ;[asked, verdict] = [latch(), latch()]
    const socket = await server.socket('ada-token')
    await Promise.all([
      socket.call('WATCH', 'ada:watched'),
      socket.call('MULTI'),
      socket.call('SET', 'ada:1', 'x'),
    ])
    const reply = socket.call('EXEC').then(({ raw }) => raw, String)
    await asked
    await meanwhile(socket)
    if (expected.test('closed'))
      await eventually(async () => !(await server.db.call('CLIENT', 'LIST')).includes('flags=xb'))
    verdict.open()
    assert.match(await reply, expected)
    assert.equal(await server.db.get('ada:1'), null)
  }
})

test('a server closes while a hook hangs', async (t) => {
  const asked = latch()
  const validate = () => {
    asked.open()
    return latch()
  }
  const server = await serverFor(t, { validate, hookTimeout: Infinity })
  const writing = assert.rejects((await server.socket('ada-token')).call('SET', 'ada:1', 'x'))
  await asked
  await server.close()
  await writing
})

test('10,000 pipelined writes pass validate in order', async (t) => {
  let calls = 0
  const server = await serverFor(t, { validate: () => void calls++ })
  const db = await adaOf(t, server)
  const counts = await Promise.all(Array.from({ length: 10_000 }, () => db.incr('ada:n')))
  assert.ok(counts.every((count, index) => count === index + 1))
  assert.equal(calls, 10_000)
})

test('a write, a string and what a script writes have a size limit', async (t) => {
  const server = await serverFor(t, {
    limits: { writeBytes: 1000 },
    logins: { big: { ...ADA, limits: { writeBytes: 5000 } } },
  })
  const [db, half] = [await adaOf(t, server), 'x'.repeat(600)]
  const tooLarge = /a write can have 1000 bytes at the most/
  await assert.rejects(db.set('ada:1', half + half), tooLarge)
  await assert.rejects(db.multi().set('ada:1', half).set('ada:2', half).exec(), tooLarge)
  await assert.rejects(db.eval('redis.call("set", "ada:1", string.rep("x", 2000))', 0), tooLarge)
  await assert.rejects(db.setrange('ada:1', 1e8, 'x'), /maximum allowed size/)
  await assert.rejects(db.setbit('ada:1', 1e8, 1), /out of range/)
  assert.equal(await server.db.dbsize(), 0)
  await assert.rejects(
    db.eval('for i = 1, 100 do redis.call("rpush", "ada:l", "0123456789") end', 0),
    tooLarge,
  )
  assert.equal(await db.set('ada:1', half), 'OK')
  assert.equal(await (await clientFor(t, server.url, { token: 'big' })).set('ada:1', half + half), 'OK')
})

test('by default, a write may have 8 MB and a script must end', async (t) => {
  const server = await serverFor(t, { logins: { brief: { ...ADA, limits: { scriptWork: 10_000 } } } })
  const db = await adaOf(t, server)
  assert.equal(await db.set('ada:1', 'x'.repeat(8_000_000)), 'OK')
  await assert.rejects(db.set('ada:1', 'x'.repeat(30_000_000)), /8388608 bytes/)
  await assert.rejects(db.eval('while true do end', 0), /work/)
  const loop = 'for i = 1, 100000 do end return 1'
  await assert.rejects((await clientFor(t, server.url, { token: 'brief' })).eval(loop, 0), /work/)
  assert.equal(await db.eval(loop, 0), 1)
})

test("a user's connections share its rate, which holds up neither reads nor other users", async (t) => {
  const server = await serverFor(t, { limits: { writesPerSecond: 0.001 } })
  const [first, second, bob] = await Promise.all(
    ['ada', 'ada', 'bob'].map((it) => server.socket(`${it}-token`)),
  )
  assert.equal((await first.call('SET', 'ada:1', 'x')).text, 'OK')
  second.call('SET', 'ada:1', 'y').catch(() => {})
  await eventually(async () => (await server.db.call('CLIENT', 'LIST')).includes('flags=b'))
  assert.equal((await bob.call('SET', 'bob:1', 'x')).text, 'OK')
  assert.equal((await first.call('GET', 'ada:1')).text, 'x')
})

test('a user can be limited to named functions, which keep to its keys', async (t) => {
  const server = await serverFor(t, { logins: { 'ada-token': { ...ADA, functions: ['vote'] } } })
  const library = `#!lua name=app
    redis.register_function('vote', function(keys, args) return redis.call('incr', args[1]) end)
    redis.register_function('wipe', function(keys) return redis.call('del', keys[1]) end)`
  await server.db.call('FUNCTION', 'LOAD', library)
  const db = await adaOf(t, server)
  assert.deepEqual([await db.fcall('vote', 0, 'ada:n'), await db.get('ada:n')], [1, '1'])
  await assert.rejects(db.fcall('vote', 0, 'all:n'), /No permissions to access a key/)
  for (const words of [
    ['FCALL', 'wipe', 1, 'ada:n'],
    ['INCR', 'ada:n'],
    ['SORT', 'ada:l', 'STORE', 'ada:n'],
    ['EVAL', 'return 1', 0],
    ['EVAL_RO', 'return 1', 0],
    ['FUNCTION', 'LOAD', 'REPLACE', library],
  ])
    await assert.rejects(db.call(...words), /NOPERM/, words[0])
  await assert.rejects(db.multi().incr('ada:n').exec(), /NOPERM|EXECABORT/)
})

test('on a full disk a validated write is refused, and users still log in', async (t) => {
  const dir = mountDisk(t, '1m')
  if (!dir) return
  const server = await serverFor(t, { dir, validate() {} })
  const db = await adaOf(t, server)
  await db.set('ada:small', 'x')
  const noise = Uint8Array.from({ length: 3_000_000 }, () => Math.random() * 256)
  await assert.rejects(db.set('ada:large', noise), /storage|full/i)
  assert.deepEqual(await (await adaOf(t, server)).keys('*'), ['ada:small'])
  await server.close()
})

test("a device's writes are validated, and its keys follow its user's scope", async (t) => {
  const seen = []
  const validate = ({ commands }) => {
    seen.push(commands)
    if (commands[0][0] === 'DEL') throw new Error('Nothing is deleted here')
  }
  const server = await serverFor(t, { validate })
  await server.db.mset({ 'all:1': 1, 'bob:1': 1 })
  const db = await openFor(t)
  const link = await db.syncWith(server.wsUrl, { token: () => 'ada-token' })
  const rejections = []
  link.onRejected(({ error }) => rejections.push(error.message))
  await link.confirmed()
  await Promise.all([db.set('ada:1', 'x'), db.del('ada:1')])
  await link.confirmed()
  assert.deepEqual(seen, [[['SET', 'ada:1', 'x']], [['DEL', 'ada:1']]])
  assert.deepEqual(await eventually(() => rejections.length > 0 && rejections), [
    'REJECTED Nothing is deleted here',
  ])
  assert.deepEqual((await db.keys('*')).sort(), ['ada:1', 'all:1'])

  server.logins['ada-token'] = { ...ADA, read: ['ada:*'] }
  await server.reauthenticate('ada')
  await eventually(async () => (await db.exists('all:1')) === 0)
  delete server.logins['ada-token']
  await server.reauthenticate('ada')
  await eventually(() => !link.status.online)
})
