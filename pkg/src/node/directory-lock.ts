/**
 * Node has no file locks, and a file that names a pid is fooled by pid reuse and by containers. So each opener makes
 * a claim of two parts, and then looks at the claims of others:
 *
 * - A listening socket, `lock-ID`, which tells at once whether a process of this machine lives. Where the directory
 *   cannot hold one, a socket without a file takes its place.
 * - A lease, `lock-ID-SCOPE`, by which openers go that cannot reach that socket.
 *
 * Of two openers, the one that claims later sees the other, so both never win. Both may lose, and then try again.
 * Neither part holds a byte, and on a disk too full even for an empty file, either is enough.
 */
import { existsSync } from 'node:fs'
import { readdir, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { clearInterval, setInterval } from 'node:timers'
import { setTimeout as sleep } from 'node:timers/promises'
import { StoreLockedError } from '../errors.js'
import { codeOf } from './error-code.js'
import { isRenewed, Lease, RENEWAL_MS } from './lock-lease.js'
import { randomId, scopeOfFileless, scopeOfSocketIn } from './lock-scope.js'
import { type Answer, type Close, fileless, listen, listenIn, probe, probeIn } from './lock-sockets.js'

export interface DirectoryLock {
  /** For before a write. It rejects if this process has stalled for so long that another machine took over. */
  confirm(): Promise<void> | undefined
  release(): Promise<void>
}

const CLAIM_NAME = /^lock-([0-9a-f]{16})(?:-([0-9a-f]{16}))?$/
/** The scope of a claim that has no socket at all. */
const NO_SCOPE = '0'.repeat(16)
const ATTEMPTS = 10
const MAX_PAUSE_MS = 60

interface Place {
  directory: string
  socketScope: string
  fileless: { address: string; scope: string } | undefined
}

/** Another opener, and what its socket shows. */
interface OtherOpener {
  socket: string
  lease: string | undefined
  state: 'alive' | 'dead' | 'out of reach'
}

export async function lockDirectory(directory: string): Promise<DirectoryLock> {
  const address = await fileless(directory)
  const place: Place = {
    directory,
    socketScope: await scopeOfSocketIn(directory),
    fileless: address === undefined ? undefined : { address, scope: await scopeOfFileless(address) },
  }
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    if (attempt > 0) await sleep(Math.random() * MAX_PAUSE_MS)
    const claim = new Claim(place, await randomId())
    // Before the claim, which may need the room that dead ones take.
    const rivals = await claim.livingRivals()
    if (rivals.some(({ state }) => state === 'alive')) continue
    if (await anyRenews(rivals)) {
      throw new StoreLockedError(
        `The store in ${directory} is already open, on another machine or in a container`,
      )
    }
    if (await claim.make()) return claim
  }
  throw new StoreLockedError(`The store in ${directory} is already open, in this process or another`)
}

/** Waits until the leases are renewed or have lapsed, and removes those that have. */
async function anyRenews(rivals: OtherOpener[]): Promise<boolean> {
  const outcomes = rivals.map(async (rival) => {
    if (rival.lease && (await isRenewed(rival.lease))) return true
    await remove(rival)
    return false
  })
  return (await Promise.all(outcomes)).includes(true)
}

/** The lease goes last, because a socket without one is taken to be of this machine. */
async function remove({ socket, lease }: Pick<OtherOpener, 'socket' | 'lease'>): Promise<void> {
  await rm(socket, { force: true })
  if (lease) await rm(lease, { force: true })
}

class Claim implements DirectoryLock {
  readonly #place: Place
  readonly #id: string
  readonly #socketPath: string
  #scope = NO_SCOPE
  #closeSocket: Close | undefined
  #closeFileless: Close | undefined
  #lease: Lease | undefined
  #timer: ReturnType<typeof setInterval> | undefined
  #renewal: Promise<void> | undefined
  #loss: Error | undefined

  constructor(place: Place, id: string) {
    this.#place = place
    this.#id = id
    this.#socketPath = join(place.directory, `lock-${id}`)
  }

  get #leasePath(): string {
    return `${this.#socketPath}-${this.#scope}`
  }

  /** Tells whether it has won. If not, it leaves nothing behind. */
  async make(): Promise<boolean> {
    let hasWon = false
    try {
      hasWon = (await this.#publish()) && (await this.livingRivals()).length === 0 && this.#isIntact()
    } finally {
      if (!hasWon) await this.release()
    }
    if (hasWon) this.#timer = setInterval(() => this.#renew(), RENEWAL_MS).unref()
    return hasWon
  }

  /** Tells whether the socket without a file was free, if it is needed. */
  async #publish(): Promise<boolean> {
    const { directory, socketScope, fileless } = this.#place
    await this.#addSocket()
    if (this.#closeSocket && (await probeIn(directory, `lock-${this.#id}`)) === 'alive') {
      this.#scope = socketScope
    } else if (fileless) {
      try {
        this.#closeFileless = await listen(fileless.address)
        this.#scope = fileless.scope
      } catch (error) {
        if (codeOf(error) === 'EADDRINUSE') return false
      }
    }
    try {
      this.#lease = await Lease.create(this.#leasePath)
    } catch (error) {
      const isFull = codeOf(error) === 'ENOSPC' || codeOf(error) === 'EDQUOT'
      if (!isFull || this.#scope === NO_SCOPE) throw error
    }
    return true
  }

  /** Many shared and foreign file systems have no sockets, and each refuses with an error of its own. */
  async #addSocket(): Promise<void> {
    if (process.platform === 'win32') return
    this.#closeSocket ??= await listenIn(this.#place.directory, `lock-${this.#id}`).catch(() => undefined)
  }

  /** A rival that probed the socket before it listened, or before it had a lease, has removed it as dead. */
  #isIntact(): boolean {
    return !this.#closeSocket || existsSync(this.#socketPath)
  }

  /** Removes the claims of the dead. */
  async livingRivals(): Promise<OtherOpener[]> {
    const { directory, fileless } = this.#place
    const scopes = new Map<string, string | undefined>()
    for (const name of await readdir(directory)) {
      const [, id, scope] = CLAIM_NAME.exec(name) ?? []
      if (id && id !== this.#id) scopes.set(id, scope ?? scopes.get(id))
    }
    // After the listing, because a claim listens before it has a lease.
    const ofFileless = fileless && !this.#closeFileless ? await probe(fileless.address) : 'dead'
    if (fileless && ofFileless === 'alive')
      return [{ socket: fileless.address, lease: undefined, state: 'alive' }]
    const rivals = await Promise.all([...scopes].map(([id, scope]) => this.#examine(id, scope, ofFileless)))
    await Promise.all(rivals.filter(({ state }) => state === 'dead').map(remove))
    return rivals.filter(({ state }) => state !== 'dead')
  }

  async #examine(id: string, scope: string | undefined, ofFileless: Answer): Promise<OtherOpener> {
    const { directory, socketScope, fileless } = this.#place
    const socket = join(directory, `lock-${id}`)
    const lease = scope && `${socket}-${scope}`
    if (scope && scope === fileless?.scope && ofFileless === 'dead') return { socket, lease, state: 'dead' }
    const answer = await probeIn(directory, `lock-${id}`)
    // With no lease to go by, a socket in doubt has an owner.
    if (!scope || answer === 'alive') return { socket, lease, state: answer === 'dead' ? 'dead' : 'alive' }
    return { socket, lease, state: scope === socketScope && answer === 'dead' ? 'dead' : 'out of reach' }
  }

  confirm(): Promise<void> | undefined {
    if (!this.#loss && this.#lease?.isFresh !== false) return undefined
    return this.#renew().then(() => (this.#loss ? Promise.reject(this.#loss) : this.confirm()))
  }

  #renew(): Promise<void> {
    this.#renewal ??= this.#renewOnce().finally(() => {
      this.#renewal = undefined
    })
    return this.#renewal
  }

  async #renewOnce(): Promise<void> {
    try {
      if (this.#lease) return await this.#lease.renew()
      // The disk may have room by now.
      await this.#addSocket()
      this.#lease = await Lease.create(this.#leasePath)
    } catch (cause) {
      if (!this.#lease) return
      // Any other error may pass, as long as the lease has not lapsed.
      if (codeOf(cause) !== 'ENOENT' && this.#lease.isFresh) return
      const message = `The lock of ${this.#place.directory} was lost, so another process may have the store`
      this.#loss = Object.assign(new Error(message, { cause }), { code: codeOf(cause) })
      clearInterval(this.#timer)
    }
  }

  async release(): Promise<void> {
    clearInterval(this.#timer)
    await this.#renewal
    await this.#closeSocket?.()
    await this.#closeFileless?.()
    await remove({ socket: this.#socketPath, lease: this.#leasePath })
  }
}
