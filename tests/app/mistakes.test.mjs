// Calls that look right and would go wrong without a word, against the packed tarball.
import assert from 'node:assert/strict'
import { File } from 'node:buffer'
import { describe, test } from 'node:test'
import { miniumFor } from '../network/support.mjs'
import { installedWith } from '../support/project.mjs'
import { eventually } from '../support/stores.mjs'

const { load } = await installedWith()
const { connect, open } = await load('minium')

async function clientFor(t, opening = open()) {
  const db = await opening
  t.after(() => db.close())
  return db
}

describe('an array', () => {
  test('is refused where one value belongs', async (t) => {
    const db = await clientFor(t)
    const tags = ['bug', 'ui', 'p1']
    const calls = [
      ['hset', 'issue', 'tags', tags],
      ['hset', 'issue', 'title', 'Crash', 'tags', ['bug']],
      ['hset', 'issue', { tags }],
      ['hsetnx', 'issue', 'tags', ['bug']],
      ['set', 'k', ['bug', 'NX']],
      ['mset', 'k', tags],
      ['xadd', 'x', '*', 'tags', tags],
      ['zadd', 'z', 1, ['a', 2, 'b']],
      ['publish', 'news', ['bug']],
    ]
    for (const [method, ...args] of calls) {
      await assert.rejects(db[method](...args), TypeError, method)
      assert.throws(() => db.multi()[method](...args), TypeError, method)
    }
    assert.equal(await db.dbsize(), 0)
  })

  test('still stands for a list of arguments', async (t) => {
    const db = await clientFor(t)
    assert.equal(await db.hset('h', ['a', 1, 'b', 2]), 2)
    assert.equal(await db.hset('h', ['c', 3], ['d', 4]), 2)
    assert.equal(await db.zadd('z', 'NX', [1, 'a', 2, 'b']), 2)
    assert.equal(await db.rpush('l', ['a', 'b']), 2)
    assert.equal(await db.mset(['k', 'v']), 'OK')
    assert.equal(await db.set('k', 'w', ['EX', 60]), 'OK')
    assert.equal(await db.xadd('x', '1-1', ['a', 1]), '1-1')
  })
})

describe('a live query', () => {
  test('that reads through the outer client is an error', async (t) => {
    const db = await clientFor(t)
    for (const query of [() => db.get('k'), (_) => db.get('k')]) {
      const error = await new Promise((onError, onResult) => db.live(query, onResult, { onError }))
      assert.match(error.message, /would never update/)
    }
  })

  test('may have nothing to read', async (t) => {
    const db = await clientFor(t)
    const query = (db, id = undefined) => (id ? db.get(id) : 'none')
    assert.equal(await new Promise((onResult, onError) => db.live(query, onResult, { onError })), 'none')
  })

  test('does not repeat an equal result', async (t) => {
    const db = await clientFor(t)
    const results = []
    let runs = 0
    const query = async (db) => {
      const [title, photo] = await db.hmgetBuffer('issue', 'title', 'photo')
      runs++
      return { title: title && Buffer.from(title).toString(), photos: new Map([[1, photo]]) }
    }
    db.live(query, ({ title }) => results.push(title))
    for (const fields of [{ title: 'a', photo: 'p' }, { other: 1 }, { title: 'a' }, { title: 'b' }]) {
      const before = await eventually(() => runs)
      await db.hset('issue', fields)
      await eventually(() => runs > before)
    }
    assert.deepEqual(results, [null, 'a', 'b'])
  })
})

for (const [kind, newClient] of Object.entries({
  here: () => open(),
  'on a server': async (t) => connect((await miniumFor(t)).url),
})) {
  test(`a Blob is a value ${kind}, and keeps its place among the calls`, async (t) => {
    const db = await clientFor(t, newClient(t))
    const bytes = Uint8Array.of(0, 255, 10)
    const calls = [
      db.set('k', new Blob([bytes])),
      db.getBuffer('k'),
      db.hset('h', { file: new File(['text'], 'a.txt') }),
      db
        .multi()
        .append('k', new Blob(['!']))
        .hget('h', 'file')
        .exec(),
    ]
    const inMulti = [
      [null, 4],
      [null, 'text'],
    ]
    assert.deepEqual(await Promise.all(calls), ['OK', bytes, 1, inMulti])
    assert.deepEqual(await db.transaction((_, write) => write.append('k', new Blob(['?']))), [5])

    const gone = Object.assign(new Blob([]), { arrayBuffer: () => Promise.reject(new Error('it has gone')) })
    await assert.rejects(db.multi().del('k').set('other', gone).exec(), /it has gone/)
    assert.equal(await db.strlen('k'), 5)
  })
}
