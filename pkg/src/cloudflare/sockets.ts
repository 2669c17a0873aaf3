import type { DurableObjectState, WebSocket as Socket } from '@cloudflare/workers-types/index'
import { concatenate } from '../bytes.js'
import type { Engine, Store } from '../engine/store.js'
import { WirePeer } from '../engine/wire-peer.js'
import type { Flow } from '../net/message-wire.js'
import { HIBERNATES, messageOf, type OpenSocket, type WebSocketWire } from '../net/web-socket.js'
import { closeSocket, wireOver } from './dial.js'

type Facts = Pick<OpenSocket, 'protocol' | 'peer' | 'local'>

/** What a socket carries through hibernation. It has none from its first traffic until the next save. */
interface Attachment extends Facts {
  /** Orders the sockets by their last message, and so the blocked commands by their age. */
  turn: number
  flow: Flow
  unconfirmed: number
  /** Without it, the state is in the table, under `turn`. */
  state?: Uint8Array
}

type StateRow = { id: number; turn: number; bytes: ArrayBuffer }

interface Client {
  facts: Facts
  wire: WebSocketWire
  peer: WirePeer
  turn: number
  /** The bytes sent since its last message, where it has no flow control. */
  unconfirmed: number
  /** The ids of its rows in the table. */
  rows: number[]
  /** Since when it could not be saved, with no traffic. */
  stuckSince: number | undefined
}

/** Sets Minium's sockets apart from a subclass's own. */
const TAG = 'minium'
/** Leaves room in the 2 KB that Cloudflare has always allowed an attachment. */
const MAX_ATTACHED = 1500
const MAX_ROW = 1024 * 1024
/** A connection that cannot be saved keeps the object awake for this long, and is then closed. */
const MAX_STUCK_MS = 60_000
/** How many bytes of unconfirmed output lie between two looks at its limit. */
const LIMIT_STEP = 64 * 1024

/** A Durable Object's WebSockets, as connections of its store that outlast the engine. */
export class Sockets {
  readonly #ctx: DurableObjectState
  readonly #store: Store
  readonly #scheduleSave: () => void
  readonly #clients = new Map<Socket, Client>()
  readonly #unsaved = new Set<Socket>()
  #turn = 0

  /** Takes up the sockets of the last engine. `options` are the settings that the store was opened with. */
  constructor(ctx: DurableObjectState, store: Store, options: [string, string][], scheduleSave: () => void) {
    this.#ctx = ctx
    this.#store = store
    this.#scheduleSave = scheduleSave
    const { sql } = ctx.storage
    sql.exec('CREATE TABLE IF NOT EXISTS minium_sockets (turn INTEGER NOT NULL, bytes BLOB NOT NULL)')
    const hibernated = ctx
      .getWebSockets(TAG)
      .flatMap((socket) => {
        const attachment = socket.deserializeAttachment() as Attachment | null
        if (!attachment) closeSocket(socket)
        return attachment ? { socket, ...attachment } : []
      })
      .sort((a, b) => a.turn - b.turn)
    const query = 'SELECT rowid AS id, turn, bytes FROM minium_sockets ORDER BY rowid'
    const rowsByTurn = new Map(
      hibernated.flatMap(({ turn, state }) => (state ? [] : [[turn, [] as StateRow[]]])),
    )
    for (const row of sql.exec<StateRow>(query).toArray()) {
      const rows = rowsByTurn.get(row.turn)
      if (rows) rows.push(row)
      else this.#deleteRows([row.id])
    }
    const rowsOf = (turn: number): StateRow[] => rowsByTurn.get(turn) ?? []
    const states = hibernated.map(
      ({ state, turn }) => state ?? concatenate(rowsOf(turn).map(({ bytes }) => new Uint8Array(bytes))),
    )
    store.pump(({ bindings }) => {
      const ids = bindings.wake(options, states)
      for (const [index, { socket, turn, flow, unconfirmed, state, ...facts }] of hibernated.entries()) {
        this.#turn = turn
        const client = this.#add(socket, facts, () => ids[index] as number, flow)
        client.unconfirmed = unconfirmed
        if (!state) client.rows = rowsOf(turn).map(({ id }) => id)
      }
    })
  }

  #deleteRows(ids: number[]): void {
    for (const id of ids) this.#ctx.storage.sql.exec('DELETE FROM minium_sockets WHERE rowid = ?', id)
  }

  accept(socket: Socket, facts: Facts, connect: (engine: Engine) => number): void {
    this.#ctx.acceptWebSocket(socket, [TAG])
    this.#turn++
    const { wire } = this.#add(socket, facts, connect)
    if (wire.hasCredit) socket.send(HIBERNATES)
    this.#touch(socket)
  }

  #add(socket: Socket, facts: Facts, connect: (engine: Engine) => number, flow?: Flow): Client {
    const wire = wireOver(socket, facts, (length) => this.#sending(socket, length), flow)
    const peer = new WirePeer(this.#store, wire, connect)
    const client: Client = {
      facts,
      wire,
      peer,
      turn: this.#turn,
      unconfirmed: 0,
      rows: [],
      stuckSince: undefined,
    }
    this.#clients.set(socket, client)
    return client
  }

  /**
   * The runtime queues what a client does not read, and `bufferedAmount` does not count that. So without flow control,
   * all that has gone out since the client's last message counts as unread.
   */
  #sending(socket: Socket, length: number): void {
    this.#touch(socket)
    const client = this.#clients.get(socket)
    if (!client || client.wire.hasCredit) return
    const isStepComplete = (client.unconfirmed % LIMIT_STEP) + length >= LIMIT_STEP
    client.unconfirmed += length
    if (!isStepComplete) return
    // Later, because the bytes that are being sent lie in the engine's memory.
    queueMicrotask(() => {
      const { id } = client.peer
      if (id !== undefined)
        this.#store.pump(({ exports }) => exports.limit_unconfirmed_output(id, client.unconfirmed))
    })
  }

  message(socket: Socket, data: ArrayBuffer | string): void {
    const client = this.#clients.get(socket)
    if (!client) return
    if (typeof data !== 'string') client.turn = ++this.#turn
    client.unconfirmed = 0
    this.#touch(socket)
    client.wire.message(messageOf(data))
  }

  closed(socket: Socket): void {
    const client = this.#clients.get(socket)
    if (!client) return
    this.#touch(socket)
    this.#clients.delete(socket)
    this.#unsaved.delete(socket)
    client.wire.destroy()
  }

  /** A connection changes with no traffic of its own. */
  outdate(connection: number): void {
    for (const [socket, { peer }] of this.#clients) if (peer.id === connection) this.#touch(socket)
  }

  /** What was saved is out of date, and an engine that finds no more than that must close the socket. */
  #touch(socket: Socket): void {
    const client = this.#clients.get(socket)
    if (!client) return
    client.stuckSince = undefined
    if (this.#unsaved.has(socket)) return
    this.#unsaved.add(socket)
    socket.serializeAttachment(null)
    this.#deleteRows(client.rows.splice(0))
    this.#scheduleSave()
  }

  /** Returns whether all could be saved. */
  save({ bindings }: Engine): boolean {
    for (const socket of this.#unsaved) {
      const client = this.#clients.get(socket) as Client
      const { facts, wire, peer, turn, unconfirmed } = client
      const { flow } = wire
      const state = flow && peer.id !== undefined && bindings.put_to_sleep(peer.id)
      if (!flow || !state) {
        client.stuckSince ??= Date.now()
        if (wire.isClosed || Date.now() - client.stuckSince > MAX_STUCK_MS) this.closed(socket)
        continue
      }
      const attachment: Attachment = { ...facts, turn, flow, unconfirmed }
      if (state.length <= MAX_ATTACHED) attachment.state = state
      else {
        const insert = 'INSERT INTO minium_sockets VALUES (?, ?) RETURNING rowid AS id'
        for (let at = 0; at < state.length; at += MAX_ROW)
          client.rows.push(
            this.#ctx.storage.sql.exec<StateRow>(insert, turn, state.slice(at, at + MAX_ROW)).one().id,
          )
      }
      socket.serializeAttachment(attachment)
      this.#unsaved.delete(socket)
    }
    return this.#unsaved.size === 0
  }
}
