// The half of the browser benchmark that runs in a page. Each function gives the milliseconds that its job took.

/**
 * @typedef {object} Store
 * @property {(entries: [string, string][]) => Promise<unknown>} setAll
 * @property {(key: string, value: string) => Promise<unknown>} set
 * @property {(key: string) => Promise<unknown>} get
 * @property {() => Promise<number>} loadAll brings every record into memory, and gives their number
 */

/** @type {(path: string) => Promise<any>} */
const load = (path) => import(path)
const [{ open }, keyval, { Dexie }] = await Promise.all(
  [
    '/pkg/dist/web.js',
    '/node_modules/idb-keyval/dist/index.js',
    '/node_modules/dexie/dist/modern/dexie.mjs',
  ].map(load),
)

/** @type {Record<string, (name: string, durability?: IDBTransactionDurability) => Promise<Store>>} */
const contenders = {
  Minium: (name, durability) => openMinium({ name, durability }),
  'Minium local': (name) => openMinium({ name, reads: 'local' }),
  'Minium worker': (name, durability) => openMinium({ name, durability, worker: true }),
  async 'idb-keyval'(name, durability) {
    const usual = keyval.createStore(name, 'records')
    /** @type {IDBDatabase} */
    const database = await usual('readonly', (/** @type {IDBObjectStore} */ it) => it.transaction.db)
    /** @type {(mode: IDBTransactionMode, use: (store: IDBObjectStore) => unknown) => unknown} */
    const chosen = (mode, use) =>
      use(
        database.transaction('records', mode, { durability: durability ?? 'default' }).objectStore('records'),
      )
    const store = durability ? chosen : usual
    return {
      setAll: (entries) => keyval.setMany(entries, store),
      set: (key, value) => keyval.set(key, value, store),
      get: (key) => keyval.get(key, store),
      loadAll: async () => (await keyval.entries(store)).length,
    }
  },
  async Dexie(name, durability) {
    const db = new Dexie(name, { chromeTransactionDurability: durability })
    db.version(1).stores({ records: '' })
    await db.open()
    return {
      setAll: (entries) =>
        db.records.bulkPut(
          entries.map(([, value]) => value),
          entries.map(([key]) => key),
        ),
      set: (key, value) => db.records.put(value, key),
      get: (key) => db.records.get(key),
      loadAll: async () => (await db.records.toArray()).length,
    }
  },
}

/** @type {(options: object) => Promise<Store>} */
async function openMinium(options) {
  const db = await open(options)
  return {
    setAll: (entries) => Promise.all(entries.map(([key, value]) => db.set(key, value))),
    set: (key, value) => db.set(key, value),
    get: (key) => db.get(key),
    loadAll: () => db.dbsize(),
  }
}

/** @type {Store} */
let store

/** @type {(index: number) => [string, string]} */
function record(index) {
  const scattered = (Math.imul(index, 2654435761) >>> 0).toString(16).padStart(8, '0')
  return [`records:${scattered}`, scattered.repeat(13).slice(0, 100)]
}

/** @type {(length: number) => string} Text that a browser cannot compress by much. */
const randomText = (length) =>
  new TextDecoder().decode(crypto.getRandomValues(new Uint8Array(length)).map((byte) => 48 + (byte & 63)))

/** @type {(request: IDBRequest) => Promise<any>} */
const resultOf = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result)
    request.onerror = () => reject(request.error)
  })

/** @type {(job: () => Promise<unknown>) => Promise<number>} */
async function time(job) {
  const start = performance.now()
  await job()
  return performance.now() - start
}

/** @type {(actual: unknown, expected: unknown) => void} */
function check(actual, expected) {
  if (actual !== expected) throw new Error(`Got ${actual} in place of ${expected}`)
}

/** @typedef {{contender: string, name: string, count: number, length?: number, durability?: IDBTransactionDurability}} Job */

/** @type {Record<string, (job: Job) => Promise<number>>} */
export const jobs = {
  compile: () => time(async () => (await open()).close()),
  open: ({ contender, name, durability }) =>
    time(async () => {
      store = await contenders[contender](name, durability)
    }),
  load: ({ count }) => time(async () => check(await store.loadAll(), count)),
  /** Reads the records in which Minium has stored its data, and does nothing with them. */
  readRaw: ({ name, count, length = 100 }) =>
    time(async () => {
      const database = await resultOf(indexedDB.open(`minium:${name}`))
      /** @type {Uint8Array[]} */
      const chunks = await resultOf(database.transaction('chunks').objectStore('chunks').getAll())
      check(chunks.reduce((sum, chunk) => sum + chunk.length, 0) >= count * length, true)
    }),
  setAll({ count, length }) {
    const entries = Array.from({ length: count }, (_, index) => record(index))
    if (length) for (const entry of entries) entry[1] = randomText(length)
    return time(() => store.setAll(entries))
  },
  setEach({ count }) {
    const entries = Array.from({ length: count }, (_, index) => record(index))
    return time(async () => {
      for (const [key, value] of entries) await store.set(key, value)
    })
  },
  getEach({ count }) {
    const entries = Array.from({ length: count }, (_, index) => record(index))
    return time(async () => {
      for (const [key, value] of entries) check(await store.get(key), value)
    })
  },
  async echo({ name }) {
    const channel = new BroadcastChannel(name)
    channel.onmessage = () => channel.postMessage(record(0)[1])
    return 0
  },
  ping({ name, count }) {
    const channel = new BroadcastChannel(name)
    const [key] = record(0)
    return time(async () => {
      for (let i = 0; i < count; i++) {
        await new Promise((resolve) => {
          channel.onmessage = resolve
          channel.postMessage(key)
        })
      }
    })
  },
  leave: () => time(async () => dispatchEvent(new PageTransitionEvent('pagehide'))),
  /** Keeps a call in flight, and gives the longest that one took once `count` milliseconds have gone by. */
  async longestCall({ count }) {
    let longest = 0
    for (const end = performance.now() + count; performance.now() < end; ) {
      longest = Math.max(longest, await time(() => store.get('absent')))
    }
    return longest
  },
}
