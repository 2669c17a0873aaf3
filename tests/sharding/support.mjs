import assert from 'node:assert/strict'
import { setImmediate as turn } from 'node:timers/promises'

export async function scanAll(db, match = '*') {
  const keys = []
  let cursor = '0'
  do {
    const [next, found] = await db.scan(cursor, 'MATCH', match, 'COUNT', 20)
    keys.push(...found)
    cursor = next
    await turn()
  } while (cursor !== '0')
  return keys
}

/**
 * Keeps pushing 0, 1, 2… to each list, by every kind of call, with many under way at once. The function that stops
 * it checks that the lists have just that.
 */
export function appendAlong(db, keys) {
  const lengths = new Map()
  const failures = []
  const underWay = new Set()
  let isStopped = false
  const push = [
    (key, n) => db.rpush(key, n),
    (key, n) => db.multi().rpush(key, n).llen(key).exec(),
    (key, n) => db.eval('return redis.call("RPUSH", KEYS[1], ARGV[1])', 1, key, n),
  ]
  const writing = (async () => {
    for (let step = 0; !isStopped; step++) {
      const key = keys[(step >> 2) % keys.length]
      const n = lengths.get(key) ?? 0
      lengths.set(key, n + 1)
      const call = push[step % push.length](key, n)
        .catch((error) => failures.push(error))
        .then(() => underWay.delete(call))
      underWay.add(call)
      if (underWay.size >= 32) await Promise.race(underWay)
      if (step % 6 === 0) await turn()
    }
  })()
  return async () => {
    isStopped = true
    await writing
    await Promise.all(underWay)
    assert.deepEqual(failures, [])
    for (const [key, length] of lengths)
      assert.deepEqual((await db.lrange(key, 0, -1)).map(Number), [...Array(length).keys()], key)
  }
}
