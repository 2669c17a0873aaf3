import { describe } from 'node:test'
import { launchWebKit } from '../../scripts/lib/webkit.mjs'
import { testSync } from '../sync/tabs.mjs'
import { testCollections } from './collections.mjs'
import { testFaults } from './faults.mjs'
import { testHandover } from './handover.mjs'
import { testInWorker } from './in-worker.mjs'
import { testPlatform } from './platform.mjs'
import { testSchemas } from './schemas.mjs'
import { testSharing } from './sharing.mjs'
import { useBrowser } from './support.mjs'

describe('tabs in WebKit', { timeout: 300_000 }, () => {
  const site = useBrowser(launchWebKit, { isPrivate: true })
  for (const addTests of [
    testSharing,
    testFaults,
    testHandover,
    testInWorker,
    testSchemas,
    testCollections,
    testSync,
    testPlatform,
  ])
    addTests(site)
})
