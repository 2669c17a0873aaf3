// Throwaway servers on loopback, for the tests and the benchmark.
import { spawn } from 'node:child_process'
import { randomInt } from 'node:crypto'
import { once } from 'node:events'
import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { findRedis } from '../toolchain.mjs'
import { root } from './system.mjs'

/**
 * @typedef {object} Server
 * @property {number} port
 * @property {number} pid
 * @property {string} [url] of its WebSocket port, if it has one
 * @property {() => string} output what it has printed
 * @property {() => Promise<void>} kill ends it with SIGKILL
 * @property {(signal: NodeJS.Signals) => void} signal
 * @property {Promise<unknown[]>} closed resolves to its exit code and signal
 */

export const HOST = '127.0.0.1'

/** This checkout's `minium` command. */
export const BIN = join(root, JSON.parse(readFileSync(join(root, 'package.json'), 'utf8')).bin.minium)

/** @type {Set<() => void>} */
const cleanups = new Set()
process.on('exit', () => {
  // Servers end before the folders that they write to are removed.
  for (const cleanup of [...cleanups].reverse()) cleanup()
})

/** @returns {string} an empty folder outside the checkout, removed when this process exits */
export function scratchDir() {
  const dir = mkdtempSync(join(tmpdir(), 'minium-'))
  cleanups.add(() => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }))
  return dir
}

/**
 * Starts a program that does not outlive this process, and waits until it prints `ready`.
 * @param {string} program
 * @param {string[]} args
 * @param {RegExp} ready
 * @param {string} [cwd]
 * @returns {Promise<Omit<Server, 'port'> & {match: RegExpExecArray}>}
 */
export function startProgram(program, args, ready, cwd = root) {
  const child = spawn(program, args, { cwd, env: { ...process.env, NO_COLOR: '1' } })
  const cleanup = () => child.kill('SIGKILL')
  cleanups.add(cleanup)
  const closed = once(child, 'close').finally(() => cleanups.delete(cleanup))
  const kill = async () => {
    cleanup()
    await closed
  }
  let output = ''
  return new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (chunk) => {
        output += chunk
        const match = ready.exec(output)
        if (match)
          resolve({
            match,
            pid: Number(child.pid),
            kill,
            closed,
            signal: (signal) => child.kill(signal),
            output: () => output,
          })
      })
    }
    closed.then(() => reject(new Error(`${program} ended before it was ready:\n${output}`)), reject)
  })
}

/** It lies below the ports that systems hand out, so no server that asks for port 0 takes it meanwhile. */
export async function freePort() {
  for (;;) {
    const port = randomInt(20_000, 32_768)
    const listener = createServer().listen(port, HOST)
    const error = await once(listener, 'listening').then(
      () => undefined,
      (error) => error,
    )
    if (error?.code === 'EADDRINUSE') continue
    if (error) throw error
    await once(listener.close(), 'close')
    return port
  }
}

/**
 * @typedef {object} ServerOptions
 * @property {string} [dir] where to keep the data; without it, in memory
 * @property {Record<string, string>} [config] Redis's parameters
 */

/** @param {Record<string, string>} config */
const asFlags = (config) => Object.entries(config).flatMap(([name, value]) => [`--${name}`, value])

/**
 * @param {ServerOptions & {program?: string}} [options] `program` is the reference Redis unless given
 * @returns {Promise<Server>}
 */
export async function startRedis({ dir, config, program } = {}) {
  const server = program ?? (await findRedis()).server
  const port = Number(config?.port ?? (await freePort()))
  const storage = { dir: dir ?? scratchDir(), appendonly: dir ? 'yes' : 'no', save: '' }
  const flags = asFlags({ bind: HOST, port: String(port), ...storage, ...config })
  return { ...(await startProgram(server, flags, /Ready to accept connections/)), port }
}

/**
 * @param {ServerOptions & {bin?: string}} [options] `bin` is this checkout's unless given
 * @returns {Promise<Server>}
 */
export function startMinium({ dir, config = {}, bin } = {}) {
  // So that any test can be run both ways.
  /** @type {Record<string, string>} */
  const threads = process.env.IO_THREADS ? { 'io-threads': process.env.IO_THREADS } : {}
  return startCommand(
    ['serve', '--port', '0', ...(dir ? ['--dir', dir] : ['--memory']), ...asFlags({ ...threads, ...config })],
    bin,
  )
}

/**
 * Starts `minium bridge` or `minium relay`, on two free ports unless the flags name others.
 * @param {'bridge' | 'relay'} kind
 * @param {Record<string, string>} flags
 */
export function startProxy(kind, flags) {
  return startCommand([kind, ...asFlags({ port: '0', 'http-port': '0', ...flags })])
}

/**
 * @param {string[]} args
 * @param {string} [bin]
 * @returns {Promise<Server>}
 */
async function startCommand(args, bin = BIN) {
  const started = await startProgram(
    process.execPath,
    [bin, ...args],
    /Ready to accept connections on \S+:(\d+)\n/,
  )
  return {
    ...started,
    port: Number(started.match[1]),
    url: /WebSockets on (\S+)/.exec(started.output())?.[1],
  }
}
