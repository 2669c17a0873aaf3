import type { Instance } from '../engine/instance.js'
import { storageError } from '../engine/storage.js'
import { Store } from '../engine/store.js'
import { dialer } from '../net/link.js'
import type { Platform } from '../platform.js'
import { openDatabase } from './database.js'
import { hold, type Names, whenFree } from './locks.js'
import { ALL, Mail } from './mail.js'

/** What a leader needs of its own tab. */
export interface Seat {
  names: Names
  tab: number
  member: Store
  /** Whether a database that is missing should be made. */
  creates: boolean
  newLeader(): Promise<Instance>
  dial: Platform['dial']
}

/** One leader, from when its tab is granted the lock until `until` aborts. */
export class Reign {
  store: Store | undefined
  id = 0
  hasServed = false
  /** With the failure, if one ended it. */
  readonly ended: Promise<Error | undefined>

  constructor(seat: Seat, until: AbortSignal) {
    this.ended = this.#run(seat, until).catch(storageError)
  }

  async #run(
    { names, tab, member, creates, newLeader, dial }: Seat,
    until: AbortSignal,
  ): Promise<Error | undefined> {
    const [instance] = await Promise.all([newLeader(), hold(names.engines, { mode: 'shared' }, until)])
    const storage = await openDatabase(names, instance.bindings, creates, () => this.store?.end(undefined))
    if (until.aborted) return storage.close().then(() => undefined)

    const store = new Store(instance, {
      storage,
      ...dialer({ dial }),
      sendPosts: (engine) => mail.sendAll(engine),
    })
    const farewell = (gone: number): void => {
      mail.hangUp(gone)
      store.pump(({ exports }) => exports.tab_gone(gone))
    }
    const mail = new Mail(store, names, {
      shortcut: (address) => (address === tab ? member : undefined),
      onOpen: (address) => address !== ALL && whenFree(names.tab(address), until, () => farewell(address)),
    })
    this.store = store
    this.id = instance.exports.leader_id()
    mail.listen(store.engine, ALL)
    until.addEventListener('abort', () => {
      mail.close()
      store.end(undefined)
    })
    this.hasServed = await store.start().then(
      () => true,
      () => false,
    )
    return store.ended
  }
}
