import type { Minium } from '../api.js'
import { checkCount, checkType, rejectUnknownOptions } from '../checks.js'

export interface RateLimiterOptions {
  /** The most that one key may take in any stretch of `window` milliseconds. */
  limit: number
  window: number
}

export interface RateDecision {
  allowed: boolean
  /** How much more could be taken now. */
  remaining: number
  /** Milliseconds until the same request would be allowed; 0 if it was. */
  retryAfter: number
}

export interface RateLimiter {
  /** Counts a request if it fits. One that is refused costs nothing. */
  take(key: string, cost?: number): Promise<RateDecision>
  reset(key: string): Promise<void>
}

/**
 * A sorted set has a member `time:total before` for each request in the window, scored by the total after it.
 * So the use is one subtraction, and the request that must lapse to make room is one search.
 */
const TAKE = `
local log, limit, window, cost = KEYS[1], tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local clock = redis.call('time')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local function parse(member)
  local time, before = string.match(member, '(%d+):(%d+)')
  return tonumber(time), tonumber(before)
end

local total, used = tonumber(redis.call('zrange', log, -1, -1, 'withscores')[2]) or 0, 0
while true do
  local oldest = redis.call('zrange', log, 0, 0)[1]
  if not oldest then total = 0 break end
  local time, before = parse(oldest)
  if time + window > now then used = total - before break end
  redis.call('zrem', log, oldest)
end

if used + cost > limit then
  local blocker = redis.call('zrangebyscore', log, total + cost - limit, '+inf', 'limit', 0, 1)[1]
  return {0, math.max(limit - used, 0), math.max(parse(blocker) + window - now, 1)}
end
redis.call('zadd', log, total + cost, string.format('%.0f:%.0f', now, total))
redis.call('pexpire', log, ARGV[2])
return {1, limit - used - cost, 0}`

/** An exact sliding window, on the store's clock. */
export function createRateLimiter(db: Minium, name: string, options: RateLimiterOptions): RateLimiter {
  const { limit, window, ...unknown } = options
  rejectUnknownOptions('createRateLimiter', unknown)
  checkType('name', name, 'string')
  checkCount('limit', limit)
  checkCount('window', window)

  function logOf(key: string): string {
    checkType('key', key, 'string')
    return `rate:${name}:${key}`
  }

  return {
    async take(key, cost = 1) {
      checkCount('cost', cost, limit)
      const reply = await db.eval(TAKE, 1, logOf(key), limit, window, cost)
      const [allowed, remaining, retryAfter] = reply as [number, number, number]
      return { allowed: allowed === 1, remaining, retryAfter }
    },

    async reset(key) {
      await db.del(logOf(key))
    },
  }
}
