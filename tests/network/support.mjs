import { execFile, execFileSync, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync, writeFileSync } from 'node:fs'
import { createServer, connect as dial } from 'node:net'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { connect } from 'minium'
import { BIN, HOST, scratchDir, startMinium, startProxy, startRedis } from '../../scripts/lib/servers.mjs'
import { findRedis } from '../../scripts/toolchain.mjs'

export const TOKEN = 'a-tøken-of-this-test'

async function until(t, starting) {
  const server = await starting
  t.after(server.kill)
  return { ...server, tcp: `redis://${HOST}:${server.port}` }
}

export const miniumFor = (t, config, dir) =>
  until(t, startMinium({ dir, config: { 'http-port': '0', ...config } }))
export const redisFor = (t, config) => until(t, startRedis({ config }))
export const bridgeFor = (t, upstream, flags) => until(t, startProxy('bridge', { upstream, ...flags }))
export const relayFor = (t, flags) => until(t, startProxy('relay', { token: TOKEN, ...flags }))

export async function clientFor(t, url, options) {
  const db = await connect(url, options)
  t.after(() => db.close())
  return db
}

/** Runs a command line that is expected to end. */
export function runMinium(...args) {
  const options = { cwd: scratchDir(), encoding: 'utf8', timeout: 60_000 }
  return spawnSync(process.execPath, [BIN, ...args], options)
}

export async function redisCli(port, ...args) {
  const { cli } = await findRedis()
  const words = ['-h', HOST, '-p', `${port}`, '--no-auth-warning', ...args]
  return (await promisify(execFile)(cli, words)).stdout.trim()
}

/** Sends the text, and with `half` a FIN, and resolves to all that comes before the server hangs up. */
export async function exchange(port, text, { half = false } = {}) {
  const socket = dial({ host: HOST, port }).setEncoding('utf8')
  let received = ''
  socket.on('data', (chunk) => {
    received += chunk
  })
  // A server that hangs up on unread input resets the connection.
  socket.on('error', () => {})
  socket[half ? 'end' : 'write'](text)
  await new Promise((resolve) => socket.on('close', resolve))
  return received
}

/** A self-signed certificate for loopback and for the name store.test. */
export function makeCertificate() {
  const dir = scratchDir()
  writeFileSync(join(dir, 'empty.cnf'), '[req]\ndistinguished_name = req\n')
  const command = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=store.test
    -addext subjectAltName=IP:${HOST},DNS:store.test -config empty.cnf -keyout key.pem -out cert.pem`
  execFileSync('openssl', command.split(/\s+/), { cwd: dir, stdio: 'pipe' })
  const flags = { 'tls-cert-file': join(dir, 'cert.pem'), 'tls-key-file': join(dir, 'key.pem') }
  return { flags, ca: readFileSync(flags['tls-cert-file']), key: readFileSync(flags['tls-key-file']) }
}

/** The network between clients and the server at `url`. They use the result's `url` in its place. */
export async function networkTo(t, url) {
  const address = new URL(url)
  const sockets = new Set()
  const upstreams = new Map()
  const clients = []
  const network = {
    /** The port that new connections go to. */
    target: Number(address.port),
    /** How many bytes have passed, both ways together. */
    get bytes() {
      return clients.reduce((sum, { bytesRead, bytesWritten }) => sum + bytesRead + bytesWritten, 0)
    },
    /** Connections are closed as they come. */
    isDown: false,
    losesReplies: false,
    attempts: 0,
    /** The connections that have lost a reply since the last cut. */
    unanswered: new Set(),
    cut() {
      network.losesReplies = false
      network.unanswered.clear()
      for (const socket of sockets) socket.destroy()
    },
    /** Stops reading from the present clients, and returns the function that goes on. Later clients are served. */
    stall() {
      const stalled = [...upstreams]
      for (const [client] of stalled) client.unpipe()
      return () => {
        for (const [client, upstream] of stalled) client.pipe(upstream)
      }
    },
  }
  const server = createServer({ noDelay: true }, (client) => {
    network.attempts++
    if (network.isDown) return client.destroy()
    clients.push(client)
    const upstream = dial({ host: HOST, port: network.target, noDelay: true })
    for (const [socket, other] of [
      [client, upstream],
      [upstream, client],
    ]) {
      sockets.add(socket)
      socket.on('error', () => {}).on('close', () => sockets.delete(socket) && other.destroySoon())
    }
    client.pipe(upstream)
    upstreams.set(client, upstream)
    client.on('close', () => upstreams.delete(client))
    upstream.on('data', (bytes) =>
      network.losesReplies ? network.unanswered.add(client) : client.write(bytes),
    )
  })
  await once(server.listen(0, HOST), 'listening')
  t.after(() => server.close() && network.cut())
  address.port = server.address().port
  return Object.assign(network, { url: address.href })
}

/** A field of INFO, as a number. */
export async function statistic(db, name) {
  return Number(new RegExp(`^${name}:(\\d+)`, 'm').exec(await db.info('everything'))?.[1] ?? 0)
}

const REPLY_SIZE = 1 << 20
const REPLIES = 96

async function readReplies(socket) {
  let length = 0
  for await (const chunk of socket) length += chunk.length
  if (length < REPLIES * REPLY_SIZE) throw new Error(`Only ${length} bytes came`)
}

/**
 * Asks for far more than any buffer on the way holds, and reads none of it until a later client has asked for as
 * much and has read it all. Resolves to the share of the first client's commands that had run by then.
 */
export async function shareRunWhileUnread(db, port, login = '') {
  await db.set('large', 'x'.repeat(REPLY_SIZE))
  const ask = (counter) =>
    dial({ host: HOST, port })
      .pause()
      .end(`${login}${`GET large\r\nINCR ${counter}\r\n`.repeat(REPLIES)}`)
  const unread = ask('served')
  while (!(await db.exists('served')));
  await readReplies(ask('served-later'))
  const served = Number(await db.get('served'))
  await readReplies(unread)
  return served / REPLIES
}
