// workerd hibernates an object after 10 idle seconds, so these run side by side, each with an object of its own.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { connect } from 'minium'
import { WebSocket } from 'ws'
import { deploy } from '../cloudflare/support.mjs'
import { clientFor } from '../network/support.mjs'
import { eventually } from '../support/stores.mjs'
import { ADA, BOB, rest } from './support.mjs'

const IDLE_MS = 15_000

test("an object's users", { concurrency: true }, async (t) => {
  const worker = await deploy(t, 'tests/access/worker.mjs', { objects: { STORE: 'Store' } })

  async function objectNamed(name) {
    const run = async (...body) =>
      (await fetch(`${worker.http}/do/${name}`, { method: 'POST', body: JSON.stringify(body) })).json()
    const setLogin = (token, login) => run('call', 'HSET', 'logins', token, JSON.stringify(login))
    await Promise.all([setLogin('ada', ADA), setLogin('bob', BOB)])
    const url = `${worker.ws}/object/${name}`
    const hibernate = async () => {
      const birth = await run('birth')
      for (let tries = 0; (await run('birth')) === birth; tries++) {
        assert.ok(tries < 3, 'the object stays awake')
        await sleep(IDLE_MS)
      }
    }
    /** A plain WebSocket, which nothing would reconnect or log in again. */
    const socket = async (token) => {
      const webSocket = new WebSocket(url)
      t.after(() => webSocket.terminate())
      let received = ''
      webSocket.on('message', (bytes) => {
        received += bytes
      })
      await once(webSocket, 'open')
      const expect = async (line, pattern) => {
        if (line) webSocket.send(Buffer.from(`${line}\r\n`))
        await eventually(
          () => pattern.test(received) || assert.equal(webSocket.readyState, WebSocket.OPEN, received),
        )
        received = ''
      }
      if (token) await expect(`MINIUM TOKEN ${token}`, /^:-1/)
      return expect
    }
    return { run, setLogin, url, restUrl: `${worker.http}/object/${name}`, hibernate, socket }
  }

  await Promise.all([
    t.test('log in over WebSockets and REST, and are validated', async () => {
      const { url, restUrl, run, setLogin } = await objectNamed('plain')
      const db = await clientFor(t, url, { token: 'ada.x' })
      assert.equal(await db.set('ada:1', 'a'), 'OK')
      await assert.rejects(db.del('ada:1'), { message: 'REJECTED Nothing is deleted here' })
      await assert.rejects(db.hgetall('logins'), /NOPERM/)
      await assert.rejects(connect(url), /NOAUTH/)
      await assert.rejects(connect(url, { token: 'eve' }), /WRONGPASS/)
      assert.deepEqual(await rest(restUrl, 'ada.x', ['KEYS', '*']), [200, { result: ['ada:1'] }])
      assert.match((await rest(restUrl, 'ada.x', ['DEL', 'ada:1']))[1].error, /^REJECTED/)
      assert.equal((await rest(restUrl, 'eve', ['PING']))[0], 401)
      await setLogin('ada', { ...ADA, write: [] })
      await run('reauthenticate', 'ada')
      await assert.rejects(db.set('ada:1', 'b'), /NOPERM/)
    }),

    t.test('keep their latest scope through hibernation, which stores no token', async () => {
      const { run, setLogin, hibernate, socket } = await objectNamed('scopes')
      const [ada, bob, stranger] = await Promise.all([socket('ada.sesame'), socket('bob.sesame'), socket()])
      await bob('PING\r\nBLPOP bob:jobs 0', /PONG/)
      await eventually(async () =>
        /all:\*.*all:\*/s.test((await run('stored')).replaceAll(/"read".*?\]/g, '')),
      )
      await setLogin('ada', { ...ADA, read: ['ada:*'] })
      await run('reauthenticate')
      await hibernate()
      assert.doesNotMatch(await run('stored'), /sesame/)
      await stranger('GET all:1', /^-NOAUTH/)
      await ada('GET ada:1\r\nGET all:1', /^>1\r\n\+token\r\n\$-1\r\n-NOPERM/)
      await run('call', 'RPUSH', 'bob:jobs', 'one')
      await bob('', /one\r\n$/)
      await run('reauthenticate', 'ada')
      await ada('', /^-WRONGPASS/)
      await bob('PING', /PONG/)
    }),

    t.test('are asked for their tokens after hibernation, and so can be revoked', async () => {
      const { url, run, hibernate } = await objectNamed('waking')
      const asked = { ada: 0, bob: 0 }
      const statuses = []
      const tokenOf = (name) => () => `${name}.${++asked[name]}`
      const ada = await clientFor(t, url, { token: tokenOf('ada') })
      const bob = await clientFor(t, url, { token: tokenOf('bob'), onStatus: (it) => statuses.push(it) })
      const id = await ada.call('CLIENT', 'ID')
      await run('call', 'HDEL', 'logins', 'bob')
      await hibernate()
      await eventually(() => asked.ada > 1 && statuses.includes('reconnecting'))
      assert.equal(await ada.call('CLIENT', 'ID'), id)
      await assert.rejects(bob.get('bob:1'), /WRONGPASS/)
    }),
  ])
})
