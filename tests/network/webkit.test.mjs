import { describe } from 'node:test'
import { launchWebKit } from '../../scripts/lib/webkit.mjs'
import { useBrowser } from '../tabs/support.mjs'
import { testNetwork } from './browser.mjs'

describe('in WebKit', { timeout: 300_000 }, () => testNetwork(useBrowser(launchWebKit)))
