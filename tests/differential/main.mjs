// npm run differential: long or focused runs against the build in pkg/dist.
import { parseArgs } from 'node:util'
import { startRedis } from '../../scripts/lib/servers.mjs'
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

const { values } = parseArgs({
  options: {
    commands: { type: 'string', default: '100000' },
    seed: { type: 'string', default: String(Math.floor(Math.random() * 1e9)) },
    group: { type: 'string' },
    reopen: { type: 'string' },
    replicate: { type: 'boolean' },
    differences: { type: 'string', default: '10' },
    'self-check': { type: 'boolean' },
    help: { type: 'boolean' },
  },
})
const counts = {
  seed: Number(values.seed),
  commands: Number(values.commands),
  maxReports: Number(values.differences),
}
const chosenGroups = values.group?.split(',')
const isValid =
  Object.values(counts).every(Number.isSafeInteger) &&
  (chosenGroups ?? []).every((name) => groupNames.includes(name)) &&
  [undefined, 'log', 'snapshot'].includes(values.reopen)
if (values.help || !isValid) {
  console.log(USAGE)
  process.exit(isValid ? 0 : 2)
}

console.log(`Comparing ${counts.commands} commands from seed ${counts.seed}`)
const reports = await compare({
  ...counts,
  groups: chosenGroups,
  reopen: values.reopen,
  replicate: values.replicate,
  start: values['self-check'] ? startRedis : undefined,
  onReport: (report) => console.log(`\n${report}`),
})
console.log(`\nDistinct differences: ${reports.length}`)
process.exitCode = reports.length > 0 ? 1 : 0
