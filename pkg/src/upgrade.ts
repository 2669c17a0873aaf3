import type { Minium } from './api.js'
import type { Settings } from './options.js'

/**
 * Runs the app's upgrade, if the engine has started in one: see src/server/versions.rs. After a failure the store must
 * be closed, which stores nothing.
 */
export async function upgradeIfDue(db: Minium, { version, upgrade }: Settings): Promise<void> {
  const from = version ? await db.call('MINIUM', 'UPGRADE') : null
  if (from === null) return
  // A client of its own, so that nothing that it sets or starts outlasts the upgrade.
  const own = db.duplicate()
  await upgrade?.(own, from as number)
  await own.close()
  await db.call('MINIUM', 'UPGRADE', 'END')
}
