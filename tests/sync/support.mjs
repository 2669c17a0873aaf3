import assert from 'node:assert/strict'
import { open } from 'minium'
import { serve } from 'minium/server'
import { networkTo } from '../network/support.mjs'
import { eventually } from '../support/stores.mjs'

/** A token is its user's name, with anything after a dot. */
const RIGHTS = {
  writer: { read: ['p:*'], write: ['p:*'] },
  other: { read: ['p:*'], write: ['p:*'] },
  limited: { read: ['p:web:*', 'p:docs:*'], write: ['p:web:*'] },
}

/** It rejects any write that has this word. */
export const FORBIDDEN = 'forbidden'

function validate({ commands }) {
  if (commands.flat().some((word) => `${word}`.includes(FORBIDDEN)))
    throw new Error('that word is not allowed')
}

/** A server in this process, behind a network that the test controls. Devices use `url`. */
export async function serverFor(t, options = {}) {
  const rights = structuredClone(RIGHTS)
  function authenticate(token) {
    const [user] = token.split('.')
    return rights[user] && { user, ...rights[user] }
  }
  const start = (changes) => serve({ port: 0, httpPort: 0, authenticate, validate, ...options, ...changes })
  let running = await start()
  t.after(() => running.close())
  const network = await networkTo(t, running.wsUrl)
  return {
    rights,
    network,
    url: network.url,
    get db() {
      return running.db
    },
    reauthenticate: (user) => running.reauthenticate(user),
    goDown() {
      network.isDown = true
      network.cut()
    },
    /** The devices that are given dial at once, as a browser's do when it comes online. */
    async comeUp(...devices) {
      network.isDown = false
      for (const { db } of devices) await db.call('MINIUM', 'LINK', 'RETRY')
    },
    /** `between` runs while it is closed. */
    async restart(changes, between) {
      await running.close()
      await between?.()
      running = await start(changes)
      network.target = Number(new URL(running.wsUrl).port)
    },
  }
}

/** A store with a link, and the rejections that it has reported. `store` has the options of `open`. */
export async function deviceFor(t, server, { store, ...options } = {}) {
  const db = await open(store)
  t.after(() => db.close())
  return linked(db, server, options)
}

export async function linked(db, { url }, options) {
  const link = await db.syncWith(url, { token: 'writer', ...options })
  const rejections = []
  link.onRejected((rejection) => rejections.push(rejection))
  return { db, link, rejections }
}

/** A device that has caught up, and then lost the network. */
export async function offlineDeviceFor(t, server, options) {
  const device = await deviceFor(t, server, options)
  await device.link.confirmed()
  server.goDown()
  await eventually(() => !device.link.status.online)
  return device
}

export async function catchUp(server, device) {
  await server.comeUp(device)
  await device.link.confirmed()
}

export const untilCode = ({ link }, code) => eventually(() => link.status.error?.code === code)

const READERS = {
  string: (db, key) => db.get(key),
  hash: (db, key) => db.hgetall(key),
  list: (db, key) => db.lrange(key, 0, -1),
  set: async (db, key) => (await db.smembers(key)).sort(),
  zset: (db, key) => db.zrange(key, 0, -1, 'WITHSCORES'),
  stream: (db, key) => db.xrange(key, '-', '+'),
  'ReJSON-RL': (db, key) => db.json.get(key),
}

/** Each key's value and deadline. */
export async function contentsOf(db, pattern = 'p:*') {
  const read = async (key) => [key, [await READERS[await db.type(key)](db, key), await db.pexpiretime(key)]]
  return Object.fromEntries(await Promise.all((await db.keys(pattern)).map(read)))
}

export async function assertSameData({ db }, server, pattern) {
  assert.deepEqual(await contentsOf(db, pattern), await contentsOf(server.db, pattern))
}
