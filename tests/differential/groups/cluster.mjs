import { readTable } from '../../../scripts/table/read.mjs'

const table = readTable()
const ofFamily = (family) => table.filter(({ name }) => name.split('|')[0] === family)

export const worksOnData = false
export const weight = 0.03

/** Neither server is in cluster mode here. tests/cluster/node.test.mjs compares two that are. */
export const commands = Object.fromEntries(
  ofFamily('cluster').map(({ name, arity }) => [
    name,
    name === 'cluster' ? () => [] : (g) => g.times(Math.abs(arity) - 2, () => g.int(0, 9)),
  ]),
)

const NODE = { test: 'tests/cluster/node.test.mjs', reason: 'it needs another server' }
const SENTINEL = { test: 'tests/sentinel/processes.test.mjs', reason: 'only a sentinel has it' }

export const coveredElsewhere = {
  migrate: NODE,
  'minium|bus': NODE,
  'restore-asking': {
    test: 'tests/cluster/in-process.test.mjs',
    reason: 'it is for a slot on the move',
    through: 'migrate',
  },
  ...Object.fromEntries(ofFamily('sentinel').map(({ name }) => [name, SENTINEL])),
}
