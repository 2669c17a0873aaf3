// The command line of a long comparison with Redis.
import { parseArgs } from 'node:util'
import { startRedis } from '../../scripts/lib/servers.mjs'

/**
 * Gives the options for `compare`, and the values of the `own` flags. `unit` names what is counted. It ends the
 * process with the usage if that is asked for, or the flags make no sense.
 */
export function readComparison(usage, unit, own = {}, areValid = () => true) {
  const { values } = parseArgs({
    options: {
      [unit]: { type: 'string', default: '100000' },
      seed: { type: 'string', default: String(Math.floor(Math.random() * 1e9)) },
      differences: { type: 'string', default: '10' },
      'self-check': { type: 'boolean' },
      help: { type: 'boolean' },
      ...own,
    },
  })
  const counts = {
    seed: Number(values.seed),
    [unit]: Number(values[unit]),
    maxReports: Number(values.differences),
  }
  const isValid = Object.values(counts).every(Number.isSafeInteger) && areValid(values)
  if (values.help || !isValid) {
    console.log(usage)
    process.exit(isValid ? 0 : 2)
  }
  console.log(`Comparing ${counts[unit]} ${unit} from seed ${counts.seed}`)
  const start = values['self-check'] ? startRedis : undefined
  return { options: { ...counts, start, onReport: (report) => console.log(`\n${report}`) }, values }
}
