import { open } from 'minium'

export const db = open({
  name: 'shared',
  fallback: 'memory',
  version: 1,
  upgrade: (db) => db.set('name', 'Åda'),
})
