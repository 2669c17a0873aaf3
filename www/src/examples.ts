/** Each runs with a click. Their keys start with `demo:`, clear of the visitor's own. */
export const EXAMPLES: Record<string, string[]> = {
  Counter: ['INCR demo:visits'],
  Leaderboard: [
    'ZADD demo:scores 120 red 95 green 140 blue',
    'ZINCRBY demo:scores 50 green',
    'ZRANGE demo:scores 0 -1 REV WITHSCORES',
  ],
  'Work queue': ['RPUSH demo:jobs "resize photo" "send email"', 'LPOP demo:jobs', 'LRANGE demo:jobs 0 -1'],
  Session: ['HSET demo:session theme dark cart 3', 'EXPIRE demo:session 60', 'TTL demo:session'],
  Tags: ['SADD demo:post:1 rust wasm', 'SADD demo:post:2 wasm web', 'SINTER demo:post:1 demo:post:2'],
  'List keys': ['SCAN 0 COUNT 100'],
}
