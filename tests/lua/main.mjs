// npm run differential:lua: a long run against the build in pkg/dist.
import { readComparison } from '../support/comparison.mjs'
import { compare } from './compare.mjs'

const USAGE = `npm run differential:lua -- [options]
  --programs N       how many programs to compare (100000)
  --seed N           the first program's seed (random)
  --differences N    stop after this many differences (10)
  --self-check       put a second Redis in Minium's place: any difference is the generator's fault`

const { reports, complete } = await compare(readComparison(USAGE, 'programs').options)
console.log(`\nRan to their end: ${complete}. Differences: ${reports.length}`)
process.exitCode = reports.length > 0 ? 1 : 0
