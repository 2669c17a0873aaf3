import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, test } from 'node:test'
import { connect, open } from 'minium'
import { launchChromium } from '../scripts/lib/browsers.mjs'
import { scratchDir } from '../scripts/lib/servers.mjs'
import { clientFor, exchange, miniumFor, runMinium } from './network/support.mjs'
import { respClientFor } from './support/resp.mjs'
import { eventually, openFor } from './support/stores.mjs'
import { call, useBrowser } from './tabs/support.mjs'

const setting = async (db, name) => (await db.config('GET', name))[1]

/** Gives a function that opens one directory again and again. */
function reopener(t) {
  const dir = scratchDir()
  let db
  t.after(() => db.close())
  return async (config) => {
    await db?.close()
    db = await open({ dir, config })
    return db
  }
}

/** Gives a function that kills `minium serve`, and starts it again on the same directory. */
function restarter(t, dir = scratchDir()) {
  let server
  return async (flags, password) => {
    await server?.kill()
    server = await miniumFor(t, { appendfsync: 'no', ...flags }, dir)
    const db = await clientFor(t, server.tcp, { password, timeout: 100 })
    return Object.assign(db, { server })
  }
}

test('a user comes back with every rule, from the log and from a snapshot', async (t) => {
  const reopen = reopener(t)
  let db = await reopen()
  const selectors = [String.raw`(%R~'it\'s' +get)`, '(~a) &news +set)']
  await db.acl(
    'SETUSER',
    'odd"',
    'on',
    '>a',
    '>b',
    '+@read',
    '-get',
    '+select|a b',
    '%W~w*',
    '&*',
    ...selectors,
  )
  await db.acl('SETUSER', 'default', '-flushall')
  await db.acl('SETUSER', 'gone', 'on', 'nopass')
  await db.acl('DELUSER', 'gone')
  const users = await db.acl('LIST')
  assert.equal(users.length, 2)
  db = await reopen()
  assert.deepEqual(await db.acl('LIST'), users)
  await db.flushall()
  await db.save()
  db = await reopen({ 'acl-pubsub-default': 'allchannels' })
  assert.deepEqual(await db.acl('LIST'), users)
  assert.equal(await db.acl('SAVE'), 'OK')
  assert.deepEqual(await (await db.clone()).acl('USERS'), ['default'])
})

test('CONFIG REWRITE stores the parameters, and only an option that has changed since overrides one', async (t) => {
  const reopen = reopener(t)
  const names = ['maxclients', 'maxmemory-samples', 'slowlog-max-len']
  const valuesWith = async (config) => {
    const db = await reopen(config)
    return Promise.all(names.map(async (name) => Number(await setting(db, name))))
  }
  const db = await reopen({ maxclients: 50 })
  await db.config('SET', { maxclients: 60, 'maxmemory-samples': 9 })
  assert.equal(await db.config('REWRITE'), 'OK')
  await db.config('SET', 'slowlog-max-len', 1)
  assert.deepEqual(await valuesWith({ maxclients: 50 }), [60, 9, 128])
  assert.deepEqual(await valuesWith({ maxclients: 70 }), [70, 9, 128])
  // Going back is a change too, and so is naming the default.
  assert.deepEqual(await valuesWith({ maxclients: 50, 'maxmemory-samples': 5 }), [50, 5, 128])
  assert.deepEqual(await valuesWith({}), [10_000, 5, 128])

  const inMemory = await openFor(t)
  await assert.rejects(inMemory.config('REWRITE'), /without a config file/)
  await assert.rejects(inMemory.acl('SAVE'), /not configured to use an ACL file/)
})

test('a user of the ACL file stays deleted or changed, until its line changes', async (t) => {
  const [dir, aclfile] = [scratchDir(), join(scratchDir(), 'users.acl')]
  const restart = restarter(t, dir)
  const restartWith = (...lines) => {
    writeFileSync(aclfile, lines.map((line) => `user ${line}`).join('\n'))
    return restart({ aclfile })
  }
  const [ada, bob] = ['ada on >a +get ~*', 'bob on >b +get ~*']
  let db = await restartWith(ada, bob)
  await db.acl('DELUSER', 'bob')
  await db.acl('SETUSER', 'ada', 'off')
  await db.server.kill()
  // It has none of the server's files.
  await (await open({ dir })).close()

  db = await restartWith(ada, bob, 'cy on >c')
  assert.deepEqual(await db.acl('USERS'), ['ada', 'cy', 'default'])
  await assert.rejects(db.duplicate().auth('ada', 'a'), /WRONGPASS/)
  db = await restartWith(`${ada} +set`, 'bob on >new')
  assert.equal(await db.duplicate().auth('ada', 'a'), 'OK')
  assert.equal(await db.duplicate().auth('bob', 'new'), 'OK')
  await db.acl('SETUSER', 'ada', '+del')
  db = await restartWith(bob)
  assert.deepEqual(await db.acl('USERS'), ['bob', 'default'])
})

test('a new password outlives the old flag, and a new flag replaces only the password', async (t) => {
  const dir = scratchDir()
  const restart = restarter(t, dir)
  let db = await restart({ requirepass: 'leaked' }, 'leaked')
  await db.acl('SETUSER', 'default', '-flushall')
  await db.config('SET', 'requirepass', 'rotated')
  db = await restart({ requirepass: 'leaked' }, 'rotated')
  await assert.rejects(connect(db.server.tcp, { password: 'leaked' }), /WRONGPASS/)
  db = await restart({ requirepass: 'third' }, 'third')
  await assert.rejects(connect(db.server.tcp, { password: 'rotated' }), /WRONGPASS/)
  await assert.rejects(db.flushall(), /NOPERM/)

  await db.config('SET', 'requirepass', '')
  await db.server.kill()
  const flags = ['--port', '0', '--http-port', '0', '--allow-origin', '*', '--requirepass', 'third']
  const { status, stderr } = runMinium('serve', '--dir', dir, ...flags)
  assert.match(stderr, /allow-origin \* .* has removed the default user's password/)
  assert.equal(status, 1)
})

describe('what hands over all keys', () => {
  const ALL_KEYS = /^NOPERM User u has no permissions to access all keys/
  const COMMANDS = [['SYNC'], ['PSYNC', '?', '-1'], ['MONITOR'], ['MINIUM', 'EXPORT']]

  test('needs patterns that cover all keys, or none', async (t) => {
    const server = await miniumFor(t)
    const db = await clientFor(t, server.tcp)
    for (const [rules, isAllowed] of [
      ['+@all', true],
      ['+@all ~*', true],
      ['+@all %R~* %W~bob:*', true],
      ['+@all (~* +get)', true],
      ['+get ~bob:* (~* +@all)', true],
      ['+@all ~bob:*', false],
      ['+@all %W~*', false],
      ['+@all (~bob:* +get)', false],
      ['+get ~bob:* (+@all)', false],
      ['+@all ~bob:* (~* +strlen)', false],
    ]) {
      await db.acl('SETUSER', 'u', 'reset', 'on', 'nopass', ...rules.split(' '))
      for (const words of COMMANDS) {
        assert.equal((await db.acl('DRYRUN', 'u', ...words)) === 'OK', isAllowed, `${words} with ${rules}`)
        if (isAllowed) continue
        const client = await respClientFor(t, server.port)
        await client.call('AUTH', 'u', 'any')
        assert.match((await client.call(...words)).text, ALL_KEYS)
      }
    }
  })

  test('is refused to export(), clone() and the steps of shard()', async (t) => {
    const db = await openFor(t)
    await db.mset('bob:1', 'own', 'ada:1', 'secret')
    await db.acl('SETUSER', 'u', 'on', 'nopass', '+@all', '~bob:*')
    const bob = db.duplicate()
    await bob.auth('u', 'any')
    await assert.rejects(bob.export(), { message: ALL_KEYS })
    await assert.rejects(bob.clone(), { message: ALL_KEYS })
    for (const step of ['SHARD-READ', 'SHARD-WRITE', 'SHARD-DROP'])
      await assert.rejects(bob.call('MINIUM', step, 0, 0, 0, 0, 16383), { message: ALL_KEYS })
  })

  test('ends when the rights behind it shrink', async (t) => {
    const server = await miniumFor(t)
    const [db, replica] = [await clientFor(t, server.tcp), await openFor(t)]
    const grant = () =>
      db.acl('SETUSER', 'u', 'reset', 'on', '>pw', '+psync', '+replconf', '+ping', '+monitor')
    const streams = async () => (await db.client('LIST')).match(/flags=[SO]/g)?.length ?? 0
    for (const [index, loss] of [['~bob:*'], ['-psync', '-monitor']].entries()) {
      await grant()
      await replica.replicaof(server.tcp, { username: 'u', password: 'pw' })
      const monitored = exchange(server.port, 'AUTH u pw\r\nMONITOR\r\n')
      await db.set('before', index)
      await eventually(async () => (await replica.get('before')) === `${index}` && (await streams()) === 2)
      await db
        .multi()
        .acl('SETUSER', 'u', ...loss)
        .set('after', index)
        .exec()
      await eventually(async () => /NOPERM/.test((await replica.replication()).error))
      assert.doesNotMatch(await monitored, /after/)
      assert.equal(await streams(), 0)
      assert.equal(await replica.get('after'), index === 0 ? null : '0')
    }

    await grant()
    await db.acl('SETUSER', 'other', 'on', 'nopass', '+@all', '~bob:*')
    // It resolves once the server has hung up.
    assert.doesNotMatch(
      await exchange(server.port, 'AUTH u pw\r\nMONITOR\r\nAUTH other any\r\nPING\r\n'),
      /PONG/,
    )
  })
})

describe('in IndexedDB', () => {
  const site = useBrowser(launchChromium)

  test('users and rewritten parameters outlast the last tab, and the rest only a handover', async () => {
    const options = { durability: 'deferred', reads: 'local' }
    const [leader, next] = [await site.tab(options), await site.tab(options)]
    const values = async (tab) => call(tab, 'CONFIG', 'GET', 'maxclients', 'maxmemory-samples')
    await call(next, 'CONFIG', 'SET', 'maxclients', 7)
    assert.equal(await call(next, 'CONFIG', 'REWRITE'), 'OK')
    await call(next, 'CONFIG', 'SET', 'maxclients', 10_000, 'maxmemory-samples', 9)
    await leader.close()
    assert.deepEqual(await values(next), ['maxclients', '10000', 'maxmemory-samples', '9'])
    await call(next, 'SET', 'ada:1', 'secret')
    await call(next, 'ACL', 'SETUSER', 'bob', 'on', '>pw', '~bob:*', '+@all')
    await next.close()

    const later = await site.tab(options)
    assert.deepEqual(await values(later), ['maxclients', '7', 'maxmemory-samples', '5'])
    assert.equal(await call(later, 'GET', 'ada:1'), 'secret')
    assert.equal(await call(later, 'AUTH', 'bob', 'pw'), 'OK')
    // The tab's own copy has every key, and must not serve this user.
    assert.match((await call(later, 'GET', 'ada:1')).message, /^NOPERM/)
    await assert.rejects(
      later.evaluate(() => db.sync.get('ada:1')),
      /db.sync runs only reads/,
    )
  })
})
