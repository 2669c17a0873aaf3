// npm run differential: long or focused runs against the build in pkg/dist.
import { readComparison } from '../support/comparison.mjs'
import { groups } from './catalog.mjs'
import { compare } from './compare.mjs'

const groupNames = groups.map(({ name }) => name)
const USAGE = `npm run differential -- [options]
  --commands N       how many commands to compare (100000)
  --seed N           the first round's seed (random)
  --group A,B        only these groups: ${groupNames.join(', ')}
  --reopen FROM      end each round by reopening from the "log" or a "snapshot"
  --replicate        end each round by checking the replicas of both servers
  --differences N    stop after this many distinct differences (10)
  --self-check       put a second Redis in Minium's place: any difference is a generator's fault`

const { options, values } = readComparison(
  USAGE,
  'commands',
  { group: { type: 'string' }, reopen: { type: 'string' }, replicate: { type: 'boolean' } },
  ({ group, reopen }) =>
    (group?.split(',') ?? []).every((name) => groupNames.includes(name)) &&
    [undefined, 'log', 'snapshot'].includes(reopen),
)
const { group, reopen, replicate } = values
const reports = await compare({ ...options, groups: group?.split(','), reopen, replicate })
console.log(`\nDistinct differences: ${reports.length}`)
process.exitCode = reports.length > 0 ? 1 : 0
