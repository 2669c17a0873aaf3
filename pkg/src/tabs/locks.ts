/** The names of a store's database, locks and channels. They are the same in every version of Minium. */
export class Names {
  /** Also the lock that its leader holds, and the channel that all tabs hear. */
  readonly store: string
  /** Shared by every engine on the store, deposed or not. */
  readonly engines: string
  /** Held by the tab that takes the lead to upgrade the data, so that no other takes it for the same reason. */
  readonly upgrade: string
  readonly #tabs: string

  constructor(name: string) {
    this.store = `minium:${name}`
    this.engines = `minium-engines:${name}`
    this.upgrade = `minium-upgrade:${name}`
    this.#tabs = `minium-tab:${name}`
  }

  /** The lock that a tab holds while it exists, and its channel to the leader. */
  tab(id: number): string {
    return `${id}:${this.#tabs}`
  }
}

/**
 * Resolves once the lock is granted, and holds it until `until` aborts or it is stolen. If `until` aborts
 * first, it rejects.
 */
export function hold(
  name: string,
  options: LockOptions,
  until: AbortSignal,
  onStolen?: () => void,
): Promise<void> {
  return new Promise((resolve, reject) => {
    let isGranted = false
    const keep = async (): Promise<void> => {
      until.throwIfAborted()
      isGranted = true
      resolve()
      await new Promise((release) => until.addEventListener('abort', release))
    }
    navigator.locks
      .request(name, options.steal ? options : { ...options, signal: until }, keep)
      .catch((error: unknown) => (isGranted && !until.aborted ? onStolen?.() : reject(error)))
  })
}

/** Calls back once the lock's holder has let it go, or died. */
export function whenFree(name: string, until: AbortSignal, callback: () => void): void {
  // It rejects only if `until` aborts.
  navigator.locks.request(name, { mode: 'shared', signal: until }, callback).catch(() => {})
}

export async function takeCensus(names: Names): Promise<{ tabs: number[]; alone: boolean }> {
  const { held = [] } = await navigator.locks.query()
  const tabs = held.flatMap(({ name = '', mode }) => {
    const id = Number.parseInt(name, 10)
    return mode === 'exclusive' && name === names.tab(id) ? [id] : []
  })
  return { tabs, alone: held.filter(({ name }) => name === names.engines).length === 1 }
}
