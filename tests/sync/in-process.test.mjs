// A device whose server is another store of the same process.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { eventually, openFor } from '../support/stores.mjs'
import { untilCode } from './support.mjs'

describe('a server in the same process', { timeout: 60_000 }, () => {
  test('serves several devices, each as its ACL user, and apart from another server', async (t) => {
    const [server, other, first, second, third] = await Promise.all(
      Array.from({ length: 5 }, () => openFor(t)),
    )
    await server.call('ACL', 'SETUSER', 'guest', 'on', '>secret', '~shared:*', '+@all')
    await server.set('private', 1)
    const links = [
      await first.syncWith(server),
      await second.syncWith(server, { username: 'guest', password: 'secret' }),
      await third.syncWith(other),
    ]
    for (const db of [first, second, third]) await db.incr('shared:count')
    for (const link of [...links, ...links]) await link.confirmed()
    assert.deepEqual(await first.mget('shared:count', 'private'), ['2', '1'])
    assert.deepEqual(await second.keys('*'), ['shared:count'])
    assert.equal(await other.get('shared:count'), '1')
  })

  test('is out of reach once its client has closed, and while the function fails', async (t) => {
    const [server, db] = [await openFor(t), await openFor(t)]
    let client = server.duplicate()
    let give = () => client
    const link = await db.syncWith(() => give())
    await link.confirmed()
    await client.close()
    await untilCode({ link }, 'NETWORK')
    await db.set('note', 'kept')

    for (const [failing, message] of [
      [() => Promise.reject('no signal'), /no signal/],
      [() => 'not a store', /one that open\(\) gave/],
    ]) {
      give = failing
      await eventually(() => message.test(link.status.error?.message))
    }
    assert.deepEqual([link.status.pending, await server.get('note')], [1, null])

    client = server.duplicate()
    give = async () => client
    await link.confirmed()
    assert.equal(await server.get('note'), 'kept')
    await server.close()
    await untilCode({ link }, 'NETWORK')
  })
})
