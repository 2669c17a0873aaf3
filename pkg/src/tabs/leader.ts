import type { Instance } from '../engine/instance.js'
import type { Networking } from '../engine/outgoing.js'
import { dialer } from '../engine/outgoing.js'
import { storageError } from '../engine/storage.js'
import { Store } from '../engine/store.js'
import { ALL, Channels } from './channels.js'
import { openDatabase } from './database.js'
import { hold, type Names, whenFree } from './locks.js'

/** What a leader needs of its own tab. */
export interface LeaderOptions {
  names: Names
  /** Unless the leader is in a worker. */
  neighbour?: { tab: number; member: Store }
  /** Whether a database that is missing should be made. */
  creates: boolean
  newInstance(): Promise<Instance>
  networking: Networking
  /** Its `id` or its `hasServed` has changed. */
  onProgress?(): void
}

/** What a tab knows of its own leader, wherever that runs. */
export interface Leading {
  /** Its instance, if that is in this thread. */
  readonly store?: Store | undefined
  readonly id: number
  readonly hasServed: boolean
  /** With the failure, if one ended it. */
  readonly ended: Promise<Error | undefined>
  /** Starts its last commit, just before it loses the lock. */
  resign(): void
  /** Stores and answers what it has begun. */
  close(): Promise<void>
}

/** One leader, from when its tab is granted the lock until `until` aborts. */
export class Leader implements Leading {
  store: Store | undefined
  id = 0
  hasServed = false
  readonly ended: Promise<Error | undefined>

  constructor(options: LeaderOptions, until: AbortSignal) {
    this.ended = this.#run(options, until).catch(storageError)
  }

  resign(): void {
    this.store?.pump(({ exports }) => exports.shutdown())
  }

  async close(): Promise<void> {
    await this.store?.close()
  }

  async #run(
    { names, neighbour, creates, newInstance, networking, onProgress }: LeaderOptions,
    until: AbortSignal,
  ): Promise<Error | undefined> {
    const [instance] = await Promise.all([newInstance(), hold(names.engines, { mode: 'shared' }, until)])
    const storage = await openDatabase(names, instance.bindings, creates, () => this.store?.end(undefined))
    if (until.aborted) return storage.close().then(() => undefined)

    const store = new Store(instance, {
      storage,
      ...dialer(networking),
      sendPosts: (engine) => channels.sendAll(engine),
    })
    const onTabGone = (gone: number): void => {
      channels.closeChannel(gone)
      store.pump(({ exports }) => exports.tab_gone(gone))
    }
    const channels = new Channels(store, names, {
      localInstance: (address) => (address === neighbour?.tab ? neighbour.member : undefined),
      onOpen: (address) => address !== ALL && whenFree(names.tab(address), until, () => onTabGone(address)),
    })
    this.store = store
    this.id = instance.exports.leader_id()
    onProgress?.()
    channels.listen(store.engine, ALL)
    until.addEventListener('abort', () => {
      channels.close()
      store.end(undefined)
    })
    this.hasServed = await store.start().then(
      () => true,
      () => false,
    )
    onProgress?.()
    return store.ended
  }
}
