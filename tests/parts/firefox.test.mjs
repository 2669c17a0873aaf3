import { describe } from 'node:test'
import { launchFirefox } from '../../scripts/lib/browsers.mjs'
import { testTabs } from './storing.mjs'
import { useSites } from './support.mjs'
import { testWaiting } from './waiting.mjs'

describe('parts in Firefox', { timeout: 300_000 }, () => {
  const newSite = useSites(launchFirefox)
  for (const addTests of [testWaiting, testTabs]) addTests(newSite)
})
