import type { Credentials, Minium, ReplicationStatus, Stop } from '../api.js'

/** The engine publishes each change of the link here. */
const CHANNEL = '__minium__:replication'

export async function replicaOf(db: Minium, url: URL, rest: unknown): Promise<unknown> {
  const { username = decodeURIComponent(url.username), password = decodeURIComponent(url.password) } =
    (rest ?? {}) as Credentials
  url.username = url.password = ''
  // Always, so that one primary's password is never sent to the next.
  const batch = db.multi().call('CONFIG', 'SET', 'masteruser', username, 'masterauth', password)
  const replies = await batch.call('REPLICAOF', url.href, 0).exec()
  for (const [error] of replies ?? []) if (error) throw error
  return 'OK'
}

export async function readStatus(db: Minium): Promise<ReplicationStatus> {
  const lines = (await db.info('replication')).matchAll(/^(\w+):(.*)$/gm)
  const info = new Map([...lines].map(([, name, value]) => [name, value]))
  const [host, port] = [info.get('master_host'), info.get('master_port')]
  // Redis itself has only `master_link_status`.
  const coarse = host && (info.get('master_link_status') === 'up' ? 'connected' : 'down')
  return {
    role: host ? 'replica' : 'primary',
    primary: host && (host.includes('://') ? host : `${host}:${port}`),
    link: (info.get('master_link_state') ?? coarse) as ReplicationStatus['link'],
    error: info.get('master_link_error'),
    offset: Number(info.get('master_repl_offset')),
    replicas: Number(info.get('connected_slaves')),
  }
}

export async function watchStatus(db: Minium, listener: (status: ReplicationStatus) => void): Promise<Stop> {
  let last: string | undefined
  let isStopped = false
  const report = (status: ReplicationStatus): void => {
    const state = JSON.stringify([status.primary, status.link, status.error])
    if (!isStopped && state !== last) queueMicrotask(() => listener(status))
    last = state
  }
  // A store that has closed has no more to report.
  const look = (): Promise<void> => readStatus(db).then(report, () => {})
  const unsubscribe = await db.subscribe(CHANNEL, look)
  await look()
  return () => {
    isStopped = true
    return unsubscribe()
  }
}
