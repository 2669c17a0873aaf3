// The one copy of which store the page works on, in which database, and whether it is up.
import type { Credentials, Minium } from 'minium'
import { useEffect, useState } from 'react'
import { type Condition, isBusyError, WELL, watchHealth } from './health.ts'
import { watchTabs } from './presence.ts'
import { OWN_SERVER, openLocal, openServer, type Store } from './stores.ts'
import { Shared, useShared } from './ui/shared.ts'

export type { Health } from './health.ts'

const RETRY_MS = 1000

interface State extends Condition {
  /** This browser's store, also while the page works on a server's. */
  local: Store
  store: Store
  database: number
  /** The key that is open under Keys. */
  selected: Uint8Array | undefined
  /** How often the store has come back up. */
  recoveries: number
  notice: string | undefined
}

/** It is set before anything is rendered. */
export let workspace: Shared<State>

let watching = new AbortController()

function watch(store: Store): void {
  watching.abort()
  watching = new AbortController()
  let hasFailed = false
  watchHealth(store, watching.signal, (condition) => {
    const { health } = condition
    const hasRecovered = hasFailed && health === 'up'
    if (health !== 'slow') hasFailed = health !== 'up'
    workspace.update({ ...condition, recoveries: workspace.get().recoveries + Number(hasRecovered) })
  })
}

export function switchTo(store: Store): void {
  const { store: old } = workspace.get()
  workspace.update({ store, database: 0, selected: undefined, notice: undefined, ...WELL })
  watch(store)
  if (old.kind === 'server') old.db.close()
}

export async function connectTo(url: string, credentials: Credentials = {}): Promise<void> {
  switchTo(await openServer(url, credentials))
}

/** For when this browser's store has closed. */
export async function reopenLocal(): Promise<void> {
  await Promise.allSettled([workspace.get().local.db.close()])
  const { local, notice } = await openLocal()
  switchTo(local)
  workspace.update({ local, notice })
}

export async function startWorkspace(): Promise<void> {
  const { local, notice } = await openLocal()
  workspace = new Shared<State>({
    local,
    store: local,
    database: 0,
    selected: undefined,
    recoveries: 0,
    notice,
    ...WELL,
  })
  watch(local)
  watchTabs(() => {
    const { local, store, health } = workspace.get()
    return local.kind === 'browser' && !(store === local && health === 'closed') ? local.db : undefined
  })
  if (!OWN_SERVER) return
  await connectTo(OWN_SERVER).catch(({ message }: Error) =>
    workspace.update({
      notice: `This is your browser’s store, not the server’s: connect under Network. ${message}`,
    }),
  )
}

/** If the store turns out to have no such database, the page says so and goes back to the one before. */
export function setDatabase(database: number): void {
  const { store, database: before } = workspace.get()
  if (database === before) return
  workspace.update({ database, selected: undefined })
  connectionTo(store, database).then(
    (db) => db.close(),
    (error: Error) => {
      const now = workspace.get()
      const isRefused = error.name === 'ReplyError' && !isBusyError(error)
      if (isRefused && now.store === store && now.database === database)
        workspace.update({
          database: before,
          notice: `Database ${database} cannot be used: ${error.message}`,
        })
    },
  )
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

/** Does one job on a connection of its own, which stays in the database that is chosen now. */
export async function withConnection<T>(job: (db: Minium) => Promise<T>): Promise<T> {
  const { store, database } = workspace.get()
  const db = await connectionTo(store, database)
  try {
    return await job(db)
  } finally {
    db.close()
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
