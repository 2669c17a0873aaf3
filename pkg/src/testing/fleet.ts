import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Minium } from '../api.js'
import { ConnectionError, StoreClosedError } from '../errors.js'
import type { Wire } from '../net/wire.js'
import { nodePlatform } from '../node/platform.js'
import { type Server, startServer } from '../node/server.js'
import { clientOf } from '../open.js'
import type { Platform } from '../platform.js'
import type { Config, Group, TestNode } from './api.js'

const HOST = '127.0.0.1'
const SILENT = { log() {}, error() {} }
const SETTLING_MS = 30_000

export const flagsOf = (config: Config = {}): string[][] =>
  Object.entries(config).map(([name, value]) => [name, String(value)])

/** Resolves to the first truthy result. */
export async function until<T>(aim: string, look: () => Promise<T | undefined | false>): Promise<T> {
  for (const end = performance.now() + SETTLING_MS; performance.now() < end; await sleep(10)) {
    const result = await look()
    if (result) return result
  }
  throw new Error(`Waited in vain for ${aim}`)
}

export async function all<T>(items: readonly T[], holds: (item: T) => Promise<boolean>): Promise<boolean> {
  return (await Promise.all(items.map(holds))).every(Boolean)
}

export const isLinked = async ({ db }: TestNode): Promise<boolean> =>
  (await db.replication()).link === 'connected'

class Node implements TestNode {
  readonly host = HOST
  port = 0
  webSocketUrl: string | undefined
  /** The connections that it has dialled, each with the other node's port. */
  readonly links = new Map<Wire, number>()
  readonly cutPorts = new Set<number>()
  readonly #flags: string[][]
  readonly #isSentinel: boolean
  #running: { server: Server; db: Minium } | undefined

  constructor(flags: string[][], isSentinel: boolean) {
    this.#flags = flags
    this.#isSentinel = isSentinel
  }

  get url(): string {
    return `redis://${HOST}:${this.port}`
  }

  get isUp(): boolean {
    return this.#running !== undefined
  }

  get db(): Minium {
    if (!this.#running) throw new StoreClosedError('The node has been killed')
    return this.#running.db
  }

  async restart(): Promise<void> {
    await this.kill()
    const platform: Platform = { ...nodePlatform, dial: (url, options) => this.#dial(url, options) }
    const flags = [...this.#flags, ['port', String(this.port)]]
    if (this.webSocketUrl) flags.push(['http-port', new URL(this.webSocketUrl).port])
    const server = await startServer(
      platform,
      { file: undefined, flags, persistent: true, isSentinel: this.#isSentinel },
      SILENT,
    )
    this.port = server.listeners.port ?? 0
    this.webSocketUrl = server.listeners.urls[0]
    this.#running = { server, db: clientOf(platform, server.store, HOST) }
  }

  async kill(): Promise<void> {
    const server = this.#running?.server
    this.#running = undefined
    await server?.store.end(undefined)
    await server?.ended
    this.links.clear()
  }

  async #dial(...[url, options]: Parameters<Platform['dial']>): Promise<Wire> {
    const port = Number(new URL(url).port)
    const wire = this.cutPorts.has(port) ? undefined : await nodePlatform.dial(url, options)
    if (!wire || this.cutPorts.has(port)) {
      wire?.destroy()
      throw new ConnectionError('The link is cut')
    }
    this.links.set(wire, port)
    return wire
  }

  cutOff({ port, webSocketUrl }: TestNode): void {
    this.cutPorts.add(port).add(webSocketUrl ? Number(new URL(webSocketUrl).port) : port)
    for (const [wire, to] of this.links) if (this.cutPorts.has(to) && this.links.delete(wire)) wire.destroy()
  }
}

/** Servers in this process, on loopback, with their data in a temporary directory. */
export class Fleet {
  readonly #dir = mkdtempSync(join(tmpdir(), 'minium-'))
  readonly #nodes: Node[] = []

  /** `build` adds the nodes. If it fails, they are all ended. */
  static async start<T extends object>(build: (fleet: Fleet) => Promise<T>): Promise<T & Group> {
    const fleet = new Fleet()
    const controls: Group = {
      cut: (node, others = fleet.#nodes) => {
        for (const other of [others].flat().filter((it) => it !== node)) {
          ;(node as Node).cutOff(other)
          ;(other as Node).cutOff(node)
        }
      },
      heal: () => {
        for (const node of fleet.#nodes) node.cutPorts.clear()
      },
      close: async () => {
        await Promise.all(fleet.#nodes.map((node) => node.kill()))
        rmSync(fleet.#dir, { recursive: true, force: true })
      },
    }
    try {
      return { ...(await build(fleet)), ...controls }
    } catch (error) {
      await controls.close()
      throw error
    }
  }

  async add(count: number, flags: string[][], isSentinel = false): Promise<TestNode[]> {
    if (!Number.isInteger(count) || count < 0) throw new TypeError('A number of nodes must be a whole number')
    const first = this.#nodes.length
    while (this.#nodes.length < first + count) {
      const place = ['dir', join(this.#dir, String(this.#nodes.length))]
      const node = new Node([['appendfsync', 'everysec'], ...flags, place], isSentinel)
      this.#nodes.push(node)
      await node.restart()
    }
    return this.#nodes.slice(first)
  }
}
