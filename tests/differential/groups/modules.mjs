import { readTable } from '../../../scripts/table/read.mjs'

export const isOfModule = ({ flags = '' }) => flags.split(' ').includes('module')

export const coveredElsewhere = Object.fromEntries(
  readTable()
    .filter(isOfModule)
    .map(({ name, group }) => [
      name,
      { test: `tests/cases/modules/${group}.json`, reason: 'the reference Redis has no modules' },
    ]),
)
