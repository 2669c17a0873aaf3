// The differential test's commands with their arguments pushed to extremes that Redis is spared.
import { Arguments, EDGE_INTEGERS } from '../differential/arguments.mjs'
import { families, generators } from '../differential/catalog.mjs'
import { flatten } from '../differential/scene.mjs'

const EXTREMES = [
  ...EDGE_INTEGERS.filter((number) => number.length > 8),
  ...[
    '-100000000',
    '100000000',
    '536870911',
    '18446744073709551615',
    '#4294967295',
    '1e308',
    '-1e308',
    'inf',
    '5e-324',
  ],
  ...[
    '18446744073709551615-18446744073709551615',
    '*'.repeat(5000),
    `${'*a'.repeat(300)}b`,
    '['.repeat(5000),
  ],
]

const onData = [...generators.values()].filter(
  (it) => it.worksOnData && !it.onlyInScenes && it.group !== 'server',
)

/** Gives commands as lists of words, in which one character is one byte. */
export function* extremeCommands(seed, count) {
  const g = new Arguments(seed, Object.keys(families))
  for (let made = 0; made < count; made++) {
    const { name, args } = g.oneOf(...onData)
    const [head, words] = [name.split('|'), flatten(args(g))]
    const numbers = words.flatMap((word, i) => (/^[-(#]?\d|[*?]/.test(word) ? [i] : []))
    for (let n = g.oneOf(0, 1, 1, 2); n > 0 && numbers.length > 0; n--)
      words[g.oneOf(...numbers)] = g.oneOf(...EXTREMES)
    yield [...head, ...words]
  }
}
