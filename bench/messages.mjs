// The workloads that end when a listener hears of a write: pub/sub and live queries.

/** @import { Plan, Workload } from './workloads.mjs' */

const SIZES = { '16 bytes': 16, '64 KB': 64 << 10 }
const OWN_CLIENTS = /^(Minium|connect\(\) \w+|Chromium(, another tab)?)$/
const IOREDIS_CLIENTS = /^(Minium TCP|minium\/ioredis|ioredis-mock|Redis)$/

/** Ends the listener of the workload before. @type {(() => unknown) | undefined} */
let stop

/**
 * @typedef {(db: any, listener: (text: string) => void) => Promise<() => unknown>} Listen
 * @type {(length: number, command: string, listen: Listen) => () => Plan}
 */
const heard = (length, command, listen) => () => {
  const texts = ['a', 'b'].map((it) => it.repeat(length))
  /** @type {(text: string) => void} */
  let onText = () => {}
  return {
    fill: [],
    async setUp(db) {
      await stop?.()
      stop = await listen(db, (text) => onText(text))
    },
    async run(db, n) {
      const text = new Promise((resolve) => {
        onText = resolve
      })
      await db[command]('key', texts[n % 2])
      return text
    },
    expected: (n) => texts[n % 2],
  }
}

/** @type {Listen} */
async function subscribe(db, listener) {
  if ('live' in db) return db.subscribe('key', listener)
  const subscriber = db.duplicate()
  await subscriber.subscribe('key')
  subscriber.on('message', (/** @type {string} */ _, /** @type {string} */ text) => listener(text))
  return () => subscriber.unsubscribe('key')
}

/** @type {Listen} */
const watch = (db, listener) =>
  new Promise((resolve) => {
    const stop = db.live(
      (/** @type {any} */ reader) => reader.get('key'),
      (/** @type {string | null} */ text) => (text === null ? resolve(stop) : listener(text)),
    )
  })

/** @type {Workload[]} */
export const messageWorkloads = [
  ...Object.entries(SIZES).map(([size, length]) => ({
    name: `PUBLISH to a listener, ${size}`,
    only: new RegExp(`${OWN_CLIENTS.source}|${IOREDIS_CLIENTS.source}`),
    hasMoreRounds: true,
    plan: heard(length, 'publish', subscribe),
  })),
  ...Object.entries(SIZES).map(([size, length]) => ({
    name: `SET to a live query, ${size}`,
    only: OWN_CLIENTS,
    hasMoreRounds: true,
    plan: heard(length, 'set', watch),
  })),
]
