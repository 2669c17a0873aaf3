// A short set in Firefox and WebKit. `npm run test:playground` runs all the playground's tests there.
import { describe } from 'node:test'
import { testSearchSamples } from './search.mjs'
import { useSite } from './support.mjs'
import { testSyncScenes } from './sync.mjs'
import { testTour } from './tour.mjs'

for (const name of ['firefox', 'webkit']) {
  describe(`the playground in ${name}`, { timeout: 300_000 }, () => {
    const site = useSite(name)
    for (const addTests of [testTour, testSearchSamples, testSyncScenes]) addTests(site)
  })
}
