import { defineCollections } from '../shared/collections.js'

const PROJECTS = [
  { id: 'web', name: 'Website', rank: 1 },
  { id: 'mobile', name: 'Mobile app', rank: 2 },
  { id: 'infra', name: 'Infrastructure', rank: 3 },
]

const ISSUES = [
  [
    'web',
    'open',
    'high',
    'Checkout loses the cart after a reload',
    'It happens only when a coupon is applied.',
  ],
  ['web', 'open', 'normal', 'Dark theme for the settings page', 'The other pages follow the system already.'],
  ['web', 'open', 'normal', 'Search ignores accents', 'A search for “cafe” should find “café”.'],
  ['web', 'open', 'low', 'Footer links are too close on phones', 'They need a target of 44 pixels.'],
  ['web', 'closed', 'high', 'Crash when saving an empty draft', 'An empty draft is now discarded.'],
  ['mobile', 'open', 'high', 'Photos upload twice on a weak signal', 'The retry starts before the timeout.'],
  ['mobile', 'open', 'low', 'Add a widget for the home screen', 'It should show the last three orders.'],
  ['infra', 'open', 'normal', 'Rotate the signing keys', 'The present ones expire next quarter.'],
]

const NEWEST = Date.UTC(2026, 0, 20)
const DAY = 86_400_000

/** Gives a new server something to show. */
export async function seed(db, storage) {
  const { projects, issues } = defineCollections(storage)
  if (await projects(db).get('web')) return
  await issues(db).put(
    ISSUES.map(([project, status, priority, title, body], at) => {
      const created = NEWEST - at * DAY
      return {
        id: `${project}:${at + 1}`,
        project,
        status,
        priority,
        title,
        body,
        author: 'maintainer',
        created,
      }
    }),
  )
  await projects(db).put(PROJECTS)
}
