export { type Cache, type CacheOptions, createCache } from './recipes/cache.js'
export { acquireLock, type Lock, LockLostError, type LockOptions, tryLock, withLock } from './recipes/lock.js'
export {
  createRateLimiter,
  type RateDecision,
  type RateLimiter,
  type RateLimiterOptions,
} from './recipes/rate-limiter.js'
