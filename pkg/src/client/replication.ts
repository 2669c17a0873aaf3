import type { Credentials, Minium } from '../api.js'
import { parseAddress } from '../net/address.js'

export async function replicaOf(db: Minium, target: unknown, rest: unknown): Promise<unknown> {
  if (typeof rest === 'string' || typeof rest === 'number')
    return db.call('REPLICAOF', target as string, rest)
  const url = parseAddress(target as string)
  const { username = decodeURIComponent(url.username), password = decodeURIComponent(url.password) } =
    (rest ?? {}) as Credentials
  url.username = url.password = ''
  // Always, so that one primary's password is never sent to the next.
  const batch = db.multi().call('CONFIG', 'SET', 'masteruser', username, 'masterauth', password)
  const replies = await batch.call('REPLICAOF', url.href, 0).exec()
  for (const [error] of replies ?? []) if (error) throw error
  return 'OK'
}
