import assert from 'node:assert/strict'
import { HOST, startMinium, startRedis } from '../../scripts/lib/servers.mjs'
import { findValkey } from '../../scripts/toolchain.mjs'
import { rememberDataset } from '../differential/dataset.mjs'
import { PROMPT_SYNC } from '../differential/replicas.mjs'
import { respClientFor } from '../support/resp.mjs'
import { eventually } from '../support/stores.mjs'

export const STARTERS = {
  Minium: startMinium,
  Redis: (options) => startRedis({ ...options, config: { ...PROMPT_SYNC, ...options?.config } }),
  Valkey: async (options) => STARTERS.Redis({ ...options, program: await findValkey() }),
}

export const parseInfo = (text) => Object.fromEntries(text.split('\r\n').map((line) => line.split(/:(.*)/)))

/** A server that ends with the test, and a connection to it. */
export async function node(t, kind, options) {
  const server = await STARTERS[kind](options)
  const connect = async () => {
    const client = await respClientFor(t, server.port)
    if (options?.config?.requirepass) await client.call('AUTH', options.config.requirepass)
    return client
  }
  t.after(server.kill)
  const client = await connect()
  const call = async (...args) => (await client.call(...args)).text
  return { ...server, client, connect, call, info: async () => parseInfo(await call('INFO')) }
}

export async function follow(replica, primary) {
  assert.equal(await replica.call('REPLICAOF', HOST, primary.port), 'OK')
  await caughtUp(replica, primary)
}

export const caughtUp = (replica, primary) =>
  eventually(async () => {
    const [ahead, behind] = [await primary.info(), await replica.info()]
    assert.notEqual(behind.master_link_state, 'stopped', behind.master_link_error)
    const isLevel = ['master_replid', 'master_repl_offset'].every((name) => ahead[name] === behind[name])
    return isLevel && behind.master_link_status === 'up'
  })

export async function assertSameData(replica, primary) {
  await caughtUp(replica, primary)
  await (await rememberDataset(await primary.connect(), 'onReplica'))(await replica.connect())
}

/** How many full and partial syncs a primary has served. */
export async function syncs(primary) {
  const info = await primary.info()
  return { full: Number(info.sync_full), partial: Number(info.sync_partial_ok) }
}
