// What an ordinary app asks of a store: IndexedDB, tabs, the five types, expiry, MULTI, pub/sub and live queries.
import { open } from 'minium'

async function run() {
  const db = await open({ name: 'app' })
  const visits = await db.incr('visits')
  const heard = new Promise((resolve) =>
    db.subscribe('news', resolve).then(() => db.publish('news', 'hello')),
  )

  await db.set('session', 'token', 'EX', 3600)
  await db.mset({ theme: 'dark', language: 'en' })
  await db.hset('user:1', { name: 'Ada', logins: 0 })
  await db.hincrby('user:1', 'logins', 1)
  await db.expire('user:1', 3600)
  await db.lpush('recent', 'a', 'b', 'c')
  await db.ltrim('recent', 0, 1)
  await db.rpush('jobs', 'first', 'second')
  await db.sadd('tag:ui', '1', '2', '3')
  await db.sadd('tag:open', '2', '4')
  await db.srem('tag:ui', '3')
  await db.zadd('board', 1.5, 'ada', 2, 'grace')
  await db.zincrby('board', 1, 'ada')
  await db.watch('theme')
  await db.multi().set('draft', 'text').hdel('user:1', 'logins').del('language').exec()

  return {
    visits,
    isLeader: db.isLeader,
    keys: [
      await db.exists('draft'),
      (await db.ttl('session')) > 0,
      (await db.scan(0, 'MATCH', 'user:*', 'COUNT', 99))[1],
    ],
    strings: [await db.get('session'), await db.mget('theme', 'language')],
    hashes: [await db.hget('user:1', 'name'), await db.hgetall('user:1')],
    lists: [await db.lrange('recent', 0, -1), await db.lpop('jobs'), await db.blpop('jobs', 1)],
    sets: [
      await db.sismember('tag:ui', '1'),
      await db.smembers('tag:ui'),
      await db.sinter('tag:ui', 'tag:open'),
    ],
    sortedSets: [await db.zrange('board', 0, -1, 'WITHSCORES'), await db.zrank('board', 'ada')],
    heard: await heard,
    live: await new Promise((resolve) => db.live((db) => db.get('draft'), resolve)),
    saved: await db.save(),
  }
}

Object.assign(window, { outcome: run() })
