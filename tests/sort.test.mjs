import assert from 'node:assert/strict'
import { test } from 'node:test'
import { openFor } from './support/stores.mjs'

test('SORT follows patterns only for a user who may read every key', async (t) => {
  const db = await openFor(t)
  await db.rpush('list', 2, 1)
  await db.call('ACL', 'SETUSER', 'narrow', 'on', 'nopass', '+@all', '~list')
  const narrow = db.duplicate()
  await narrow.call('AUTH', 'narrow', 'any')
  assert.deepEqual(await narrow.call('SORT', 'list', 'BY', 'nosort'), ['2', '1'])
  for (const option of ['BY', 'GET']) {
    await assert.rejects(
      narrow.call('SORT_RO', 'list', option, '*'),
      new RegExp(`${option} option of SORT denied`),
    )
  }
  assert.deepEqual(await db.sort('list', 'GET', '#'), ['1', '2'])
})
