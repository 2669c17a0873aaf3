import { describe } from 'node:test'
import { launchChromium } from '../../scripts/lib/browsers.mjs'
import { useBrowser } from '../tabs/support.mjs'
import { testNetwork } from './browser.mjs'

describe('in Chromium', { timeout: 300_000 }, () => testNetwork(useBrowser(launchChromium)))
