// A directory's lock on bind mounts, network volumes and full disks, which support/opener.mjs simulates.
import assert from 'node:assert/strict'
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync } from 'node:fs'
import { connect, createServer } from 'node:net'
import { join } from 'node:path'
import { describe, test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { open, StoreLockedError } from 'minium'
import { scratchDir } from '../scripts/lib/servers.mjs'
import { eventually } from './support/stores.mjs'

const LOCKED = 'StoreLockedError'
/** The names that the versions without leases know. */
const SOCKET_NAME = /^lock-[0-9a-f]{16}$/

const claimsIn = (dir) => readdirSync(dir).filter((name) => name.startsWith('lock-'))

async function opener(t, dir, platform) {
  const child = fork(new URL('support/opener.mjs', import.meta.url), [JSON.stringify({ dir, ...platform })])
  const exited = once(child, 'exit')
  const kill = () => (child.kill('SIGKILL') ? exited : undefined)
  t.after(kill)
  await once(child, 'message')
  const send = async (...words) => {
    child.send(words)
    return (await once(child, 'message'))[0]
  }
  return { send, kill, signal: (name) => child.kill(name) }
}

const ONE_MACHINE = {
  'on a bind mount of macOS': { machine: 'vm', refused: { chmod: 'EINVAL' } },
  'on a volume without sockets': { machine: 'a', refused: { socket: 'EOPNOTSUPP' } },
  'on a network volume': { machine: 'a' },
  'on a disk with room for one entry': { refused: { file: 'ENOSPC' } },
  'on a disk with room for none': { refused: { file: 'ENOSPC', socket: 'ENOSPC' } },
}

describe('the lock', { concurrency: 4 }, () => {
  test('of a machine that has stalled lapses, and it then writes nothing', async (t) => {
    const dir = scratchDir()
    const [stalled, other] = [await opener(t, dir, { machine: 'a' }), await opener(t, dir, { machine: 'b' })]
    await stalled.send('OPEN')
    await stalled.send('SET', 'k', 'first')
    stalled.signal('SIGSTOP')
    assert.equal(await other.send('OPEN'), 'done')
    assert.equal(await other.send('APPEND', 'k', ' second'), 12)
    const late = stalled.send('SET', 'k', 'late')
    stalled.signal('SIGCONT')
    assert.equal(await late, 'StorageError')
    await other.send('CLOSE')
    await other.send('OPEN')
    assert.equal(await other.send('GET', 'k'), 'first second')
  })

  test('outlasts a stall in which nobody took it', async (t) => {
    const holder = await opener(t, scratchDir(), { machine: 'a' })
    await holder.send('OPEN')
    holder.signal('SIGSTOP')
    await sleep(8000)
    const late = holder.send('SET', 'k', 'late')
    holder.signal('SIGCONT')
    assert.equal(await late, 'OK')
  })

  for (const [name, platform] of Object.entries(ONE_MACHINE)) {
    test(`holds ${name}, until its holder is killed`, async (t) => {
      const dir = scratchDir()
      await (await open({ dir })).close()
      // Leases that seem never to lapse show that only a socket can have told of the death.
      const [first, second] = [
        await opener(t, dir, platform),
        await opener(t, dir, { ...platform, seemRenewed: true }),
      ]
      assert.equal(await first.send('OPEN'), 'done')
      assert.equal(await first.send('SET', 'k', 'v'), 'OK')
      assert.equal(await second.send('OPEN'), LOCKED)
      await first.kill()
      assert.equal(await second.send('OPEN'), 'done')
      assert.equal(await second.send('GET', 'k'), 'v')
      await second.send('CLOSE')
      assert.deepEqual(claimsIn(dir), [])
    })
  }

  for (const [name, holder] of Object.entries({
    'another machine': { machine: 'a' },
    'the host of a container': {},
  })) {
    test(`of ${name} holds while it lives`, async (t) => {
      const dir = scratchDir()
      const [first, second] = [await opener(t, dir, holder), await opener(t, dir, { machine: 'b' })]
      await first.send('OPEN')
      const claims = claimsIn(dir)
      assert.equal(await second.send('OPEN'), LOCKED)
      assert.deepEqual(claimsIn(dir), claims)
      assert.equal(await first.send('SET', 'k', 'v'), 'OK')
      await first.kill()
      const later = await opener(t, dir, { machine: 'b', ageMs: 60_000 })
      assert.equal(await later.send('OPEN'), 'done')
      assert.equal(await later.send('GET', 'k'), 'v')
      assert.ok(!claimsIn(dir).some((name) => claims.includes(name)))
    })
  }

  test('goes to one of several machines that ask at once', async (t) => {
    const dir = scratchDir()
    const openers = await Promise.all([...'abc'].map((machine) => opener(t, dir, { machine })))
    const outcomes = await Promise.all(openers.map(({ send }) => send('OPEN')))
    assert.deepEqual(outcomes.sort(), [LOCKED, LOCKED, 'done'])
  })

  test('that was taken on a full disk is made whole once there is room', async (t) => {
    const dir = scratchDir()
    const holder = await opener(t, dir, { refused: { file: 'EDQUOT', socket: 'EDQUOT' } })
    assert.equal(await holder.send('OPEN'), 'done')
    await assert.rejects(open({ dir }), StoreLockedError)
    await holder.send('ROOM')
    await eventually(() => claimsIn(dir).length === 2)
    assert.equal(await (await opener(t, dir, { machine: 'b' })).send('OPEN'), LOCKED)
  })

  test('and that of a version without leases exclude each other', async () => {
    const dir = scratchDir()
    const older = createServer((socket) => socket.destroy())
    await once(older.listen(join(dir, 'lock-0123456789abcdef')), 'listening')
    await assert.rejects(open({ dir }), StoreLockedError)
    await once(older.close(), 'close')
    const db = await open({ dir })
    const sockets = claimsIn(dir).filter((name) => SOCKET_NAME.test(name))
    assert.equal(sockets.length, 1)
    const probe = connect(join(dir, sockets[0]))
    await once(probe, 'connect')
    probe.destroy()
    await db.close()
  })
})
