// The stores that the page can work on: this browser's, and a server's.
import { type Credentials, connect, type Minium, open } from 'minium'
import { Shared } from './ui/shared.ts'

export interface Store {
  /** It stays in database 0. For the chosen one, there is `useConnection`. */
  db: Minium
  kind: 'browser' | 'memory' | 'server'
  /** A server's. */
  url?: string
  /** A server's: why a connection to it is lost, until all are back. */
  link?: Shared<{ loss: string | undefined }>
  /** Tells its panels from those of an earlier store. */
  id: number
}

/** `minium serve` marks the page that it serves. */
export const OWN_SERVER =
  document.documentElement.dataset.store === 'server'
    ? new URL('.', location.href).href.replace(/^http/, 'ws')
    : undefined

let stores = 0

export async function openServer(url: string, credentials: Credentials): Promise<Store> {
  const link = new Shared<{ loss: string | undefined }>({ loss: undefined })
  const db = await connect(url, {
    ...credentials,
    onStatus: (_, cause) => link.update({ loss: cause?.message }),
  })
  return { db, kind: 'server', url, link, id: ++stores }
}

/** `notice` says why the store is not the one that it should be. */
export async function openLocal(): Promise<{ local: Store; notice: string | undefined }> {
  try {
    return {
      local: { db: await open({ name: 'playground' }), kind: 'browser', id: ++stores },
      notice: undefined,
    }
  } catch (error) {
    const notice = `This browser cannot keep the store, so it lasts until you leave the page. ${error}`
    return { local: { db: await open(), kind: 'memory', id: ++stores }, notice }
  }
}
