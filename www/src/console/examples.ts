export interface Example {
  title: string
  /** The key browser shows this key afterwards. */
  key: string
  /** Commands, with a comment before each step. */
  script: string
}

/** Each runs with a click, any number of times. Their keys start with `demo:`, clear of the visitor's own. */
export const EXAMPLES: Example[] = [
  {
    title: 'Leaderboard',
    key: 'demo:scores',
    script: `
      # A sorted set keeps its members in order of score.
      ZADD demo:scores 120 red 95 green 140 blue 80 gold
      # Green wins 50 points, and moves up.
      ZINCRBY demo:scores 50 green
      # The top two.
      ZRANGE demo:scores 0 1 REV WITHSCORES`,
  },
  {
    title: 'Likes',
    key: 'demo:post:1:likes',
    script: `
      # A set holds each user once.
      SADD demo:post:1:likes user:1 user:2 user:3
      # So a second like adds nothing.
      SADD demo:post:1:likes user:2
      # How many, and is user 3 among them?
      SCARD demo:post:1:likes
      SISMEMBER demo:post:1:likes user:3`,
  },
  {
    title: 'Tags',
    key: 'demo:tag:wasm',
    script: `
      # Keep a set of posts for each tag.
      SADD demo:tag:rust post:1 post:2
      SADD demo:tag:wasm post:2 post:3
      # The posts with both tags.
      SINTER demo:tag:rust demo:tag:wasm`,
  },
  {
    title: 'Work queue',
    key: 'demo:jobs',
    script: `
      # Producers add jobs at the end of a list.
      RPUSH demo:jobs "resize photo" "send email" "build report"
      # A worker takes the oldest. On an empty list it would wait, here for 5 seconds.
      BLPOP demo:jobs 5
      # Try BLPOP demo:inbox 0 here, and RPUSH demo:inbox hello in another tab.`,
  },
  {
    title: 'Sessions',
    key: 'demo:session:42',
    script: `
      # A hash holds the fields of a session.
      HSET demo:session:42 user user:1 theme dark cart 3
      # It expires in 30 seconds. Watch it go under Keys.
      EXPIRE demo:session:42 30
      TTL demo:session:42`,
  },
  {
    title: 'Rate limiter',
    key: 'demo:requests',
    script: `
      # Count each request. NX starts the 20-second window only at the first.
      INCR demo:requests
      EXPIRE demo:requests 20 NX
      INCR demo:requests
      INCR demo:requests
      # With a limit of 2, that one is refused. It may try again in so many seconds:
      TTL demo:requests`,
  },
  {
    title: 'Lock',
    key: 'demo:lock',
    script: `
      # NX takes the lock only if it is free. EX frees it if its holder dies.
      SET demo:lock worker-1 NX EX 30
      # A second worker is turned away.
      SET demo:lock worker-2 NX EX 30
      # Nor can it release what it does not hold.
      DELEX demo:lock IFEQ worker-2
      # The owner can. Try DELEX demo:lock IFEQ worker-1`,
  },
]
