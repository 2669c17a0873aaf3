import { connect } from 'minium/cloudflare'

export { MiniumObject } from 'minium/cloudflare'

/** The limits are spread over this many objects. Changing it forgets the counts so far. */
const OBJECTS = 16

// A sliding window: the times of a client's recent requests, in a sorted set. It gives how many more are allowed,
// and how many milliseconds a refused client must wait.
const TAKE = `
local limit, window = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - window)
local used = redis.call('ZCARD', KEYS[1])
if used >= limit then
  return {0, redis.call('ZRANGE', KEYS[1], 0, 0, 'WITHSCORES')[2] + window - now}
end
redis.call('ZADD', KEYS[1], now, ARGV[3])
redis.call('PEXPIRE', KEYS[1], window)
return {limit - used - 1, 0}`

async function objectFor(client, env) {
  const digest = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(client))
  return env.LIMITS.getByName(`limits-${new Uint8Array(digest)[0] % OBJECTS}`)
}

export default {
  async fetch(request, env) {
    const client = request.headers.get('cf-connecting-ip') ?? 'local'
    const db = await connect(await objectFor(client, env))
    const [remaining, wait] = await db.eval(
      TAKE,
      1,
      client,
      env.LIMIT,
      env.WINDOW_SECONDS * 1000,
      crypto.randomUUID(),
    )

    const headers = { 'ratelimit-limit': env.LIMIT, 'ratelimit-remaining': remaining }
    if (wait === 0) return new Response('Hello.\n', { headers })
    return new Response('Too many requests.\n', {
      status: 429,
      headers: { ...headers, 'retry-after': Math.ceil(wait / 1000) },
    })
  },
}
