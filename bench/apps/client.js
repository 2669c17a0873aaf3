// A page with no engine, whose server is in its address.
import { connect } from 'minium/client'

async function run() {
  const db = await connect(location.hash.slice(1))
  const heard = new Promise((resolve) =>
    db.subscribe('news', resolve).then(() => db.publish('news', 'hello')),
  )
  await db.multi().set('k', 'v').hset('h', { a: 1 }).exec()
  const live = await new Promise((resolve) => db.live((db) => db.hgetall('h'), resolve))
  return [await db.get('k'), await heard, live]
}

Object.assign(window, { outcome: run() })
