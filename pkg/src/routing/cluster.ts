import { ConnectionError, ReplyError, UnknownOutcomeError } from '../errors.js'
import { isWebSocket } from '../net/address.js'
import type { Endpoint } from '../remote/reconnecting-socket.js'
import { RemoteTransport } from '../remote/remote-transport.js'
import type { RespSocket } from '../remote/resp-socket.js'
import type { ConnectSettings } from '../remote/settings.js'
import { fieldsOf, reportedUrl } from '../remote/settings.js'
import type { Word } from '../resp/words.js'
import { keyword } from '../resp/words.js'
import { Session } from '../session/session.js'
import type { Topic } from '../table/spec.js'
import { RoutedTransport } from './routed-transport.js'
import { bytesOf, crc16, SLOTS, slotOf } from './slots.js'
import { NO_SLOT, type Node, type Redirect, type Topology } from './topology.js'

/** How long a call waits for a node that is not connected, before it looks for the slot's new owner. */
const CONNECT_TIMEOUT_MS = 250
/** How long a node gets to describe the cluster, before the next is asked too. */
const ANSWER_MS = 500
/** A node that hangs closes no connection, so only the others can tell that it has been replaced. */
const POLL_MS = 5000

const REDIRECTION = /^(MOVED|ASK) (\d+) (.*):(\d+)$/
/** The last is what a blocked call is told by a primary that has become a replica. */
const TRANSIENT = /^(?:EXECABORT [^:]*: )?(TRYAGAIN|CLUSTERDOWN|LOADING|MASTERDOWN|UNBLOCKED force unblock)/

interface Member extends Node {
  readonly url: URL
  readonly transport: RemoteTransport
  readonly sockets: Set<RespSocket>
  /** Its last attempt to connect failed. */
  isDown: boolean
  /** The cluster says so. */
  hasFailed: boolean
}

export async function connectToCluster(seed: URL, settings: ConnectSettings): Promise<RoutedTransport> {
  return new RoutedTransport(await Cluster.join(seed, settings))
}

/** A client's view of a Redis or Minium cluster. */
class Cluster implements Topology {
  readonly timeout: number
  readonly joinsSlots = false
  readonly confirms = false
  readonly watchers = new Set<() => void>()
  primaries: Member[] = []
  replicas: Member[] = []
  layoutVersion = 0
  readonly #settings: ConnectSettings
  readonly #seed: Member
  /** By URL. */
  readonly #members = new Map<string, Member>()
  /** By what a redirection calls them. */
  #addresses = new Map<string, Member>()
  #owners: (Member | undefined)[] = []
  /** It takes the commands that have no keys. */
  #defaultNode: Member
  /** The first to be asked about the cluster. */
  #informant: Member
  #refreshing: Promise<void> | undefined
  #poll: ReturnType<typeof setInterval> | undefined
  #isClosed = false

  static async join(seed: URL, settings: ConnectSettings): Promise<Cluster> {
    const cluster = new Cluster(seed, settings)
    try {
      await cluster.#seed.transport.open()
      await cluster.#learnFrom(cluster.#seed)
    } catch (error) {
      await cluster.close()
      throw error
    }
    cluster.#poll = setInterval(() => cluster.recover(), POLL_MS)
    return cluster
  }

  private constructor(seed: URL, settings: ConnectSettings) {
    this.#settings = settings
    this.timeout = settings.timeout
    // Without its login, so that it equals the URL that the cluster gives for it.
    this.#seed = this.#member(isWebSocket(seed) ? seed : reportedUrl(seed, seed.hostname, seed.port || 6379))
    this.#defaultNode = this.#informant = this.#seed
  }

  #member(url: URL): Member {
    const known = this.#members.get(url.href)
    if (known) return known
    const sockets = new Set<RespSocket>()
    const endpoint: Endpoint = {
      dial: (signal) => this.#settings.dial(url, signal),
      timeout: CONNECT_TIMEOUT_MS,
      sockets,
      report: (socket, state) => {
        if (state !== 'unwanted') member.isDown = state !== 'connected'
        if (typeof state !== 'string') this.recover()
        // A socket that has been given up for another node's is as good as back.
        this.#settings.report(socket, state === 'unwanted' && !this.#isClosed ? 'connected' : state)
      },
    }
    const transport = new RemoteTransport(endpoint, Promise.resolve(this.#settings.identity))
    const member: Member = {
      url,
      transport,
      session: new Session(transport),
      sockets,
      isDown: false,
      hasFailed: false,
    }
    this.#members.set(url.href, member)
    return member
  }

  readonly slotOf = slotOf

  ownerOf(slot: number): Member | undefined {
    return slot === NO_SLOT ? this.#defaultNode : this.#owners[slot]
  }

  /** A message reaches every node, but for those of shard channels and of a key's events. */
  sourcesOf(topic: Topic, name: Word): readonly Node[] {
    if (topic === 's') return [this.ownerOf(slotOf(name)) ?? []].flat()
    return keyword(name).startsWith('__key') ? this.primaries : [this.#defaultNode]
  }

  redirectFor(error: Error): Redirect | undefined {
    if (this.#isClosed) return undefined
    if (error instanceof UnknownOutcomeError) this.recover()
    if (!(error instanceof ReplyError)) return error instanceof ConnectionError ? 'retry' : undefined
    const [, kind, slot, host, port] = REDIRECTION.exec(error.message) ?? []
    // A script's error may follow writes of its own.
    if (!kind)
      return TRANSIENT.test(error.message) && !error.message.includes(' script: ') ? 'retry' : undefined
    const member = this.#addresses.get(`${host}:${port}`)
    if (member && kind === 'ASK') return member
    if (member) this.#owners[Number(slot)] = this.#informant = member
    return 'retry'
  }

  /** Never rejects: the calls that wait have their own deadlines. */
  recover(): Promise<void> {
    this.#refreshing ??= this.#refresh().finally(() => {
      this.#refreshing = undefined
    })
    return this.#refreshing
  }

  async #refresh(): Promise<void> {
    const isWell = (member: Member): boolean => !member.isDown && !member.hasFailed
    const members = [...new Set([this.#informant, ...this.#members.values()])]
    for (const member of [...members.filter(isWell), ...members.filter((it) => !isWell(it))]) {
      if (this.#isClosed) return
      let timer: ReturnType<typeof setTimeout> | undefined
      const hasAnswered = await new Promise((resolve) => {
        timer = setTimeout(resolve, ANSWER_MS, false)
        this.#learnFrom(member).then(
          () => resolve(true),
          () => resolve(false),
        )
      })
      clearTimeout(timer)
      if (hasAnswered) return
    }
  }

  /** Undefined for a node that has no WebSocket port, if this client has come through one. */
  #urlOf(node: Record<string, unknown>, informant: URL): URL | undefined {
    if (isWebSocket(informant)) return node.url ? reportedUrl(informant, String(node.url), 0) : undefined
    const host = [node.endpoint, node.ip].find((name) => name && name !== '?') ?? informant.hostname
    return reportedUrl(
      informant,
      String(host),
      (informant.protocol === 'rediss:' && node['tls-port']) || node.port,
    )
  }

  async #learnFrom(informant: Member): Promise<void> {
    const shards = (await informant.session.ask(['CLUSTER', 'SHARDS'])) as unknown[]
    if (this.#isClosed) return
    const owners = new Array<Member | undefined>(SLOTS)
    const addresses = new Map<string, Member>()
    const layout: string[] = []
    const [primaries, replicas]: [Member[], Member[]] = [[], []]
    for (const shard of shards.map(fieldsOf)) {
      const slots = (shard.slots as unknown[]).map(Number)
      let primary: Member | undefined
      for (const node of (shard.nodes as unknown[]).map(fieldsOf)) {
        const url = this.#urlOf(node, informant.url)
        if (!url && node.role === 'master' && slots.length > 0)
          throw new TypeError(`The node ${node.ip}:${node.port} of this cluster has no WebSocket URL`)
        if (!url) continue
        const member = this.#member(url)
        for (const host of [node.endpoint, node.ip])
          for (const port of [node.port, node['tls-port']]) addresses.set(`${host ?? ''}:${port}`, member)
        const hasFailed = String(node.health).startsWith('fail')
        if (hasFailed && !member.hasFailed)
          for (const socket of member.sockets) socket.drop(new Error('the node has failed'))
        member.hasFailed = hasFailed
        // A shard goes on listing a failed primary beside the one that has replaced it.
        if (node.role === 'master' && (!primary || primary.hasFailed)) primary = member
        else if (node.role !== 'master' && !hasFailed) replicas.push(member)
      }
      for (let at = 0; at < slots.length; at += 2) owners.fill(primary, slots[at], Number(slots[at + 1]) + 1)
      if (!primary || slots.length === 0) continue
      primaries.push(primary)
      layout.push(`${primary.url} ${slots}`)
    }
    this.#owners = owners
    this.#addresses = addresses
    this.primaries =
      primaries.length > 0 ? primaries.sort((a, b) => (a.url.href < b.url.href ? -1 : 1)) : [informant]
    this.replicas = replicas
    this.layoutVersion = crc16(bytesOf(layout.sort().join()))
    this.#informant = informant
    this.#dropUnknown(new Set([this.#seed, informant, ...addresses.values()]))
    if (
      this.#defaultNode.isDown ||
      this.#defaultNode.hasFailed ||
      !this.#members.has(this.#defaultNode.url.href)
    )
      this.#defaultNode = informant
    for (const watcher of this.watchers) watcher()
  }

  #dropUnknown(known: Set<Member>): void {
    for (const [href, member] of this.#members) {
      if (known.has(member)) continue
      this.#members.delete(href)
      member.session.close()
    }
  }

  async confirm(): Promise<boolean> {
    return true
  }

  async close(): Promise<void> {
    this.#isClosed = true
    clearInterval(this.#poll)
    await Promise.all([...this.#members.values()].map(({ transport }) => transport.abort()))
  }
}
