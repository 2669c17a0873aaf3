import type { DurableObjectState, WebSocket as Socket } from '@cloudflare/workers-types/index'
import { concatenate } from '../client/transfer.js'
import type { Engine, Store } from '../engine/store.js'
import type { Flow } from '../net/message-wire.js'
import { HIBERNATES, messageOf, type OpenSocket, type WebSocketWire } from '../net/web-socket.js'
import { WirePeer } from '../net/wire-peer.js'
import { closeSocket, wireOver } from './dial.js'

type Facts = Pick<OpenSocket, 'protocol' | 'peer' | 'local'>

/** What a socket carries through hibernation. It has none from its first traffic until the next save. */
interface Attachment extends Facts {
  /** Orders the sockets by their last message, and so the blocked commands by their age. */
  turn: number
  flow: Flow
  /** Without it, the state is in the table, under `turn`. */
  state?: Uint8Array
}

interface Guest {
  facts: Facts
  wire: WebSocketWire
  id: number
  turn: number
  /** The `turn` under which it has rows in the table. */
  rows: number | undefined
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

/** A Durable Object's WebSockets, as connections of its store that outlast the engine. */
export class Sockets {
  readonly #ctx: DurableObjectState
  readonly #store: Store
  readonly #stir: () => void
  readonly #guests = new Map<Socket, Guest>()
  readonly #unsaved = new Set<Socket>()
  #turn = 0

  /** Takes up the sockets of the last engine. `options` are the settings that the store was opened with. */
  constructor(ctx: DurableObjectState, store: Store, options: [string, string][], stir: () => void) {
    this.#ctx = ctx
    this.#store = store
    this.#stir = stir
    const { sql } = ctx.storage
    sql.exec('CREATE TABLE IF NOT EXISTS minium_sockets (turn INTEGER NOT NULL, bytes BLOB NOT NULL)')
    const sleepers = ctx
      .getWebSockets(TAG)
      .flatMap((socket) => {
        const attachment = socket.deserializeAttachment() as Attachment | null
        if (!attachment) closeSocket(socket)
        return attachment ? { socket, ...attachment } : []
      })
      .sort((a, b) => a.turn - b.turn)
    const turns = JSON.stringify(sleepers.flatMap(({ turn, state }) => (state ? [] : turn)))
    sql.exec('DELETE FROM minium_sockets WHERE turn NOT IN (SELECT value FROM json_each(?))', turns)
    const states = sleepers.map(({ state, turn }) => state ?? this.#readRows(turn))
    store.pump(({ bindings }) => {
      const ids = bindings.wake(options, states)
      for (const [index, { socket, turn, flow, state, ...facts }] of sleepers.entries()) {
        this.#turn = turn
        this.#add(socket, facts, () => ids[index] as number, flow).rows = state ? undefined : turn
      }
    })
  }

  #readRows(turn: number): Uint8Array {
    const rows = this.#ctx.storage.sql.exec(
      'SELECT bytes FROM minium_sockets WHERE turn = ? ORDER BY rowid',
      turn,
    )
    return concatenate([...rows.raw<[ArrayBuffer]>()].map(([bytes]) => new Uint8Array(bytes)))
  }

  accept(socket: Socket, facts: Facts, connect: (engine: Engine) => number): void {
    this.#ctx.acceptWebSocket(socket, [TAG])
    this.#turn++
    const { wire } = this.#add(socket, facts, connect)
    if (wire.hasCredit) socket.send(HIBERNATES)
    this.#touch(socket)
  }

  #add(socket: Socket, facts: Facts, connect: (engine: Engine) => number, flow?: Flow): Guest {
    const wire = wireOver(socket, facts, () => this.#touch(socket), flow)
    const guest: Guest = { facts, wire, id: -1, turn: this.#turn, rows: undefined, stuckSince: undefined }
    this.#guests.set(socket, guest)
    new WirePeer(this.#store, wire, (engine) => {
      guest.id = connect(engine)
      return guest.id
    })
    return guest
  }

  message(socket: Socket, data: ArrayBuffer | string): void {
    const guest = this.#guests.get(socket)
    if (!guest) return
    if (typeof data !== 'string') guest.turn = ++this.#turn
    this.#touch(socket)
    guest.wire.message(messageOf(data))
  }

  closed(socket: Socket): void {
    const guest = this.#guests.get(socket)
    if (!guest) return
    this.#touch(socket)
    this.#guests.delete(socket)
    this.#unsaved.delete(socket)
    guest.wire.destroy()
  }

  /** What was saved is out of date, and an engine that finds no more than that must close the socket. */
  #touch(socket: Socket): void {
    const guest = this.#guests.get(socket)
    if (!guest) return
    guest.stuckSince = undefined
    if (this.#unsaved.has(socket)) return
    this.#unsaved.add(socket)
    socket.serializeAttachment(null)
    if (guest.rows !== undefined)
      this.#ctx.storage.sql.exec('DELETE FROM minium_sockets WHERE turn = ?', guest.rows)
    guest.rows = undefined
    this.#stir()
  }

  /** Returns whether all could be saved. */
  save({ bindings }: Engine): boolean {
    for (const socket of this.#unsaved) {
      const guest = this.#guests.get(socket) as Guest
      const { facts, wire, id, turn } = guest
      const { flow } = wire
      const state = flow && bindings.put_to_sleep(id)
      if (!flow || !state) {
        guest.stuckSince ??= Date.now()
        if (wire.isClosed || Date.now() - guest.stuckSince > MAX_STUCK_MS) this.closed(socket)
        continue
      }
      const attachment: Attachment = { ...facts, turn, flow }
      if (state.length <= MAX_ATTACHED) attachment.state = state
      else {
        guest.rows = turn
        for (let at = 0; at < state.length; at += MAX_ROW)
          this.#ctx.storage.sql.exec(
            'INSERT INTO minium_sockets VALUES (?, ?)',
            turn,
            state.slice(at, at + MAX_ROW),
          )
      }
      socket.serializeAttachment(attachment)
      this.#unsaved.delete(socket)
    }
    return this.#unsaved.size === 0
  }
}
