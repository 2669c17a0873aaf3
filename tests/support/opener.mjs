// A process that opens a directory as if on another platform, and then runs the commands that it is sent.
import fs from 'node:fs'
import promises from 'node:fs/promises'
import { syncBuiltinESMExports } from 'node:module'
import net from 'node:net'

const NFS = 0x6969
/**
 * - `machine`: its name. The volume is shared, and the sockets of other machines refuse connections.
 * - `refused`: the error code of `chmod`, of `socket` files, and of new `file`s, until the command ROOM.
 * - `ageMs`: how much older the leases of others look.
 * - `seemRenewed`: whether they change at each look.
 */
const { dir, machine, refused = {}, ageMs = 0, seemRenewed } = JSON.parse(process.argv[2])
const failure = (code) => Object.assign(new Error(code), { code })
const isLock = (path) => /\/lock-[0-9a-f-]+$/.test(path)

let looks = 0

function patch(object, name, replacement) {
  const original = object[name]
  object[name] = function (...args) {
    return replacement((...others) => original.apply(this, others.length > 0 ? others : args), ...args)
  }
}

patch(promises, 'chmod', (real) => (refused.chmod ? Promise.reject(failure(refused.chmod)) : real()))
patch(promises, 'writeFile', (real) => (refused.file ? Promise.reject(failure(refused.file)) : real()))
patch(promises, 'stat', async (real, path) => {
  const stats = await real()
  return isLock(path)
    ? { ...stats, ctimeMs: stats.ctimeMs - ageMs, ...(seemRenewed && { mtimeMs: ++looks }) }
    : stats
})

/** Each machine has its own sockets: a file in the directory stands for one that only its own can reach. */
const addressOf = (path) => (machine ? `\0${machine} ${path.replace('\0', '').slice(-40)}` : path)
patch(net.Server.prototype, 'listen', (real, options) => {
  if (refused.socket && isLock(options.path)) throw failure(refused.socket)
  if (machine && isLock(options.path)) fs.writeFileSync(options.path, '')
  return real({ ...options, path: addressOf(options.path) })
})
patch(net, 'connect', (real, path) => real(addressOf(path)))
if (machine) {
  patch(promises, 'statfs', () => Promise.resolve({ type: NFS }))
  patch(promises, 'readFile', (real, path) =>
    `${path}`.endsWith('boot_id') ? Promise.resolve(machine) : real(),
  )
}
syncBuiltinESMExports()

const { open } = await import('minium')
const answer = (promise) =>
  promise.then(
    (result) => process.send(result ?? 'done'),
    (error) => process.send(error.name),
  )
let db
async function openStore() {
  db = await open({ dir })
}
process.on('message', ([name, ...words]) => {
  if (name === 'ROOM') {
    for (const what of Object.keys(refused)) delete refused[what]
    answer(Promise.resolve())
  } else if (name === 'OPEN') {
    answer(openStore())
  } else {
    answer(name === 'CLOSE' ? db.close() : db.call(name, ...words))
  }
})
process.on('disconnect', () => process.exit())
process.send('ready')
