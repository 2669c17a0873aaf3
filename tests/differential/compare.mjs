import { startMinium } from '../../scripts/lib/servers.mjs'
import { Arena } from './arena.mjs'
import { suitsReplicas } from './replicas.mjs'
import { describe, shrink, signature } from './report.mjs'
import { writeScript } from './script.mjs'

/**
 * Plays rounds, with seeds counting up from `seed`, until `commands` commands have been compared. A round
 * ends at its first difference. Resolves to a report for each distinct one.
 */
export async function compare({
  seed,
  commands,
  groups,
  reopen,
  replicate,
  maxReports = 5,
  onReport,
  start = startMinium,
}) {
  const arena = await Arena.open(start, reopen, replicate)
  const reports = new Map()
  const flags = `${groups ? ` --group ${groups}` : ''}${reopen ? ` --reopen ${reopen}` : ''}${replicate ? ' --replicate' : ''}`
  try {
    for (let round = seed, compared = 0; compared < commands && reports.size < maxReports; round++) {
      const script = replicate ? suitsReplicas(writeScript(round, groups)) : writeScript(round, groups)
      const difference = await arena.play(script).catch((cause) => {
        throw new Error(`The round with seed ${round} could not be played`, { cause })
      })
      compared += difference ? script.length : arena.compared
      if (!difference || reports.has(signature(difference))) continue
      const rerun = `npm run differential -- --seed ${round} --commands 1${flags}`
      const report = describe(rerun, await shrink(arena, script, difference))
      reports.set(signature(difference), report)
      onReport?.(report)
    }
  } finally {
    await arena.close()
  }
  return [...reports.values()]
}
