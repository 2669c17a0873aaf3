import type { Minium } from '../api.js'

/**
 * Makes a server in memory a gateway to the Redis at `upstream`. Resolves once it has Redis's data, or has first failed
 * to get it: Redis may start later than the gateway.
 */
export async function becomeGateway(
  db: Minium,
  upstream: string,
  report: (line: string) => void,
): Promise<void> {
  await db.replicaof(upstream)
  await db.call('MINIUM', 'GATEWAY')
  await new Promise<void>((resolve, reject) => {
    let reported: string | undefined
    db.onClose(() => resolve())
    db.onReplication(({ link, error }) => {
      if (error && error !== reported) report(`minium: the gateway cannot follow its upstream: ${error}`)
      reported = error
      if (error || link === 'connected') resolve()
    }).catch(reject)
  })
}
