import { connect } from 'minium/client'
import { serve } from 'minium/server'
import { authenticate, validate } from './rules.js'
import { seed } from './seed.js'

/** It keeps the data in `dir`, or is a gateway to the Redis at the URL `redis`. */
export async function startServer({ origin, port, dir, redis }) {
  const options = { port: 0, httpPort: port, allowOrigin: origin, authenticate, validate }
  if (redis) {
    const db = await connect(redis)
    await seed(db, 'hash').finally(() => db.close())
    return serve({ ...options, upstream: redis })
  }
  const server = await serve({ ...options, dir })
  await seed(server.db, 'json')
  return server
}
