// npm run differential:lua: a long run against the build in pkg/dist.
import { parseArgs } from 'node:util'
import { startRedis } from '../../scripts/lib/servers.mjs'
import { compare } from './compare.mjs'

const USAGE = `npm run differential:lua -- [options]
  --programs N       how many programs to compare (100000)
  --seed N           the first program's seed (random)
  --differences N    stop after this many differences (10)
  --self-check       put a second Redis in Minium's place: any difference is the generator's fault`

const { values } = parseArgs({
  options: {
    programs: { type: 'string', default: '100000' },
    seed: { type: 'string', default: String(Math.floor(Math.random() * 1e9)) },
    differences: { type: 'string', default: '10' },
    'self-check': { type: 'boolean' },
    help: { type: 'boolean' },
  },
})
const counts = {
  seed: Number(values.seed),
  programs: Number(values.programs),
  maxReports: Number(values.differences),
}
const isValid = Object.values(counts).every(Number.isSafeInteger)
if (values.help || !isValid) {
  console.log(USAGE)
  process.exit(isValid ? 0 : 2)
}

console.log(`Comparing ${counts.programs} programs from seed ${counts.seed}`)
const { reports, complete } = await compare({
  ...counts,
  start: values['self-check'] ? startRedis : undefined,
  onReport: (report) => console.log(`\n${report}`),
})
console.log(`\nRan to their end: ${complete}. Differences: ${reports.length}`)
process.exitCode = reports.length > 0 ? 1 : 0
