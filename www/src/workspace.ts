// The one copy of which store the page works on, in which database, and whether it is up.
import type { Credentials, Minium } from 'minium'
import { useEffect, useState } from 'react'
import { OWN_SERVER, openLocal, openServer, type Store } from './stores.ts'
import { Shared, useShared } from './ui/shared.ts'

/** `busy`: a script holds the store up. `down`: it cannot be reached for now. `closed`: it has ended. */
export type Health = 'up' | 'busy' | 'down' | 'closed'

const RETRY_MS = 1000

interface State {
  /** This browser's store, also while the page works on a server's. */
  local: Store
  store: Store
  database: number
  /** The key that is open under Keys. */
  selected: Uint8Array | undefined
  health: Health
  /** How often the store has come back up. */
  recoveries: number
  notice: string | undefined
}

/** It is set before anything is rendered. */
export let workspace: Shared<State>

function setHealth(health: Health): void {
  const { health: before, recoveries } = workspace.get()
  workspace.update({ health, recoveries: recoveries + Number(health === 'up' && before !== 'up') })
}

export function switchTo(store: Store): void {
  const { store: old } = workspace.get()
  workspace.update({ store, database: 0, selected: undefined, health: 'up', notice: undefined })
  if (old.kind === 'server') old.db.close()
}

export async function connectTo(url: string, credentials: Credentials = {}): Promise<void> {
  const server: Store = await openServer(url, {
    ...credentials,
    onStatus: (status) =>
      workspace.get().store === server && setHealth(status === 'connected' ? 'up' : 'down'),
  })
  switchTo(server)
}

export async function startWorkspace(): Promise<void> {
  const { local, notice } = await openLocal()
  workspace = new Shared<State>({
    local,
    store: local,
    database: 0,
    selected: undefined,
    health: 'up',
    recoveries: 0,
    notice,
  })
  if (!OWN_SERVER) return
  await connectTo(OWN_SERVER).catch(({ message }: Error) =>
    workspace.update({
      notice: `This is your browser’s store, not the server’s: connect under Network. ${message}`,
    }),
  )
}

export function setDatabase(database: number): void {
  if (database !== workspace.get().database) workspace.update({ database, selected: undefined })
}

export const select = (selected: Uint8Array | undefined): void => workspace.update({ selected })

export const useWorkspace = () => ({ ...useShared(workspace), setDatabase, select })

/** A new connection. It is given out only once it is in its database, so that no call can go to another. */
export async function connectionTo({ db: root }: Store, database: number): Promise<Minium> {
  const db = root.duplicate()
  try {
    if (database !== 0) await db.select(database)
    return db
  } catch (error) {
    db.close()
    throw error
  }
}

/**
 * A connection of the component's own, to the chosen database. There is a new one whenever the store has come back up,
 * so that what has failed on the old one runs again.
 */
export function useConnection(isWanted = true): Minium | undefined {
  const { store, database, recoveries } = useShared(workspace)
  const [own, setOwn] = useState<{ store: Store; database: number; db: Minium }>()

  // biome-ignore lint/correctness/useExhaustiveDependencies: each recovery makes a new connection
  useEffect(() => {
    if (!isWanted) return
    let isCurrent = true
    let timer: ReturnType<typeof setTimeout>
    const retry = (): void => {
      if (isCurrent) timer = setTimeout(make, RETRY_MS)
    }
    const take = (db: Minium): void => {
      if (!isCurrent) return void db.close()
      db.onClose(retry)
      setOwn({ store, database, db })
    }
    const make = (): Promise<void> => connectionTo(store, database).then(take, retry)
    make()
    return () => {
      isCurrent = false
      clearTimeout(timer)
    }
  }, [store, database, recoveries, isWanted])

  // The old connection serves until the next one is ready, so that the component keeps what is being typed.
  const isUsable = isWanted && own?.store === store && own.database === database
  if (own && !isUsable) setOwn(undefined)
  useEffect(() => () => void own?.db.close(), [own])
  return isUsable ? own.db : undefined
}
