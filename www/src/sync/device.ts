// One of the demonstration's devices: a store in memory that syncs with the server, over a link that can be cut.
import { type Minium, open, type Rejection, type SyncLink, type SyncStatus } from 'minium'
import { Shared } from '../ui/shared.ts'
import type { Server } from './server.ts'

interface State {
  isOn: boolean
  status: SyncStatus
  /** The latest writes. The server decides them in order, so the last `status.pending` are the pending ones. */
  writes: string[]
  /** Those since the device's last write. */
  rejections: Rejection[]
}

export class Device {
  readonly name: string
  readonly db: Minium
  readonly state = new Shared<State>({
    isOn: true,
    status: { online: false, pending: 0, error: undefined },
    writes: [],
    rejections: [],
  })
  readonly #server: Server
  #link!: SyncLink
  /** The server's client that the link's connection lasts as long as. */
  #line: Minium | undefined

  private constructor(name: string, db: Minium, server: Server) {
    this.name = name
    this.db = db
    this.#server = server
  }

  /** Resolves once it has the server's data. */
  static async start(name: string, server: Server): Promise<Device> {
    const device = new Device(name, await open({ preload: ['sync'] }), server)
    try {
      await device.#startLink()
      return device
    } catch (error) {
      await device.db.close()
      throw error
    }
  }

  async #startLink(): Promise<void> {
    const { state } = this
    this.#link = await this.db.syncWith(() => this.#dial(), await this.#server.addUser(this.name))
    this.#link.onStatus((status) => state.update({ status }))
    this.#link.onRejected((rejection) => state.update({ rejections: [...state.get().rejections, rejection] }))
    await this.#link.confirmed()
    state.update({ status: this.#link.status })
  }

  get #canConnect(): boolean {
    return this.state.get().isOn && this.#server.state.get().isOn
  }

  #dial(): Minium {
    if (!this.#canConnect) throw new Error('There is no network')
    this.#line?.close()
    this.#line = this.#server.db.duplicate()
    return this.#line
  }

  /** Cuts or mends the link, as its own switch and the server's say. */
  async followSwitches(): Promise<void> {
    // As a link does by itself when a browser comes online.
    if (this.#canConnect) await this.db.call('MINIUM', 'LINK', 'RETRY')
    else await this.#line?.close()
  }

  switchTo(isOn: boolean): Promise<void> {
    this.state.update({ isOn })
    return this.followSwitches()
  }

  /** Notes a write that the store has just taken. */
  wrote(command: string): void {
    const { status } = this.#link
    const writes = [...this.state.get().writes, command].slice(-Math.max(status.pending, 1))
    this.state.update({ writes, status, rejections: [] })
  }
}
