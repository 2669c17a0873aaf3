import { describe } from 'node:test'
import { launchWebKit } from '../../scripts/lib/webkit.mjs'
import { testTabs } from './storing.mjs'
import { useSites } from './support.mjs'
import { testWaiting } from './waiting.mjs'

describe('parts in WebKit', { timeout: 300_000 }, () => {
  const newSite = useSites(launchWebKit)
  for (const addTests of [testWaiting, testTabs]) addTests(newSite)
})
