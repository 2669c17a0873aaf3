// The stores that the page can work on: this browser's, and a server's.
import { type Credentials, connect, type Minium, open } from 'minium'

export interface Store {
  db: Minium
  kind: 'browser' | 'memory' | 'server'
  /** A server's. */
  url?: string
  /** Tells its panels from those of an earlier store. */
  id: number
}

export interface FirstStore {
  local: Store
  server?: Store
  /** Why the page does not have the store that it should. */
  notice?: string
}

/** `minium serve` marks the page that it serves. */
export const OWN_SERVER =
  document.documentElement.dataset.store === 'server'
    ? new URL('.', location.href).href.replace(/^http/, 'ws')
    : undefined

/** Dispatches `change`, with `isDown` set, when a server's connection is lost or is back. */
export const link = Object.assign(new EventTarget(), { isDown: false })

let stores = 0

export async function connectTo(url: string, credentials: Credentials = {}): Promise<Store> {
  const onStatus = (status: string): void => {
    link.isDown = status === 'reconnecting'
    link.dispatchEvent(new Event('change'))
  }
  const db = await connect(url, { ...credentials, onStatus })
  onStatus('connected')
  return { db, kind: 'server', url, id: ++stores }
}

async function openLocal(): Promise<FirstStore> {
  try {
    return { local: { db: await open({ name: 'playground' }), kind: 'browser', id: 0 } }
  } catch (error) {
    const notice = `This browser cannot keep the store, so it lasts until you leave the page. ${error}`
    return { local: { db: await open(), kind: 'memory', id: 0 }, notice }
  }
}

export async function openFirstStore(): Promise<FirstStore> {
  const first = await openLocal()
  if (!OWN_SERVER) return first
  try {
    return { local: first.local, server: await connectTo(OWN_SERVER) }
  } catch (error) {
    const notice = `This is your browser’s store, not the server’s: connect under Network. ${(error as Error).message}`
    return { ...first, notice }
  }
}
