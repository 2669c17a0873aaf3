import { readTable } from '../../../scripts/table/read.mjs'

export const isOfModule = ({ flags = '' }) => flags.split(' ').includes('module')

/** Those whose replies are Minium's own, so that none has been recorded. */
const OWN = /^(minium\.|minium\|catalog|ft\.(explain|profile))/
const ownTestOf = (group) =>
  group === 'timeseries' ? 'tests/parts/commands.mjs' : 'tests/search/commands.test.mjs'

export const coveredElsewhere = Object.fromEntries(
  readTable()
    .filter(({ group }) => group !== 'vector_set')
    .filter((command) => isOfModule(command) || OWN.test(command.name))
    .map(({ name, group }) => [
      name,
      {
        test: OWN.test(name) ? ownTestOf(group) : `tests/cases/modules/${group}.json`,
        reason: 'the reference Redis has no modules',
      },
    ]),
)
