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
  tab: number
  member: Store
  /** Whether a database that is missing should be made. */
  creates: boolean
  newInstance(): Promise<Instance>
  networking: Networking
}

/** One leader, from when its tab is granted the lock until `until` aborts. */
export class Leader {
  store: Store | undefined
  id = 0
  hasServed = false
  /** With the failure, if one ended it. */
  readonly ended: Promise<Error | undefined>

  constructor(options: LeaderOptions, until: AbortSignal) {
    this.ended = this.#run(options, until).catch(storageError)
  }

  async #run(
    { names, tab, member, creates, newInstance, networking }: LeaderOptions,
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
      localInstance: (address) => (address === tab ? member : undefined),
      onOpen: (address) => address !== ALL && whenFree(names.tab(address), until, () => onTabGone(address)),
    })
    this.store = store
    this.id = instance.exports.leader_id()
    channels.listen(store.engine, ALL)
    until.addEventListener('abort', () => {
      channels.close()
      store.end(undefined)
    })
    this.hasServed = await store.start().then(
      () => true,
      () => false,
    )
    return store.ended
  }
}
