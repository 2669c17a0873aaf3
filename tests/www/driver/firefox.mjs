import { launchFirefox } from '../../../scripts/lib/browsers.mjs'
import { Page, TIMEOUT_MS } from './page.mjs'

/** @returns {import('./page.mjs').Window} */
function windowOf(tab) {
  tab.setDefaultTimeout(TIMEOUT_MS)
  return {
    goto: (url) => tab.goto(url),
    reload: () => tab.reload(),
    evaluate: (expression) => tab.evaluate(expression),
    activate: () => tab.bringToFront(),
    click: (x, y, count) => tab.mouse.click(x, y, { count }),
    async press(chords) {
      for (const chord of chords) {
        const keys = chord.map((key) => (key === 'Space' ? ' ' : key))
        for (const key of keys) await tab.keyboard.down(key)
        for (const key of keys.reverse()) await tab.keyboard.up(key)
      }
    },
    resize: (size) => tab.setViewport(size),
    close: () => tab.close(),
    isNavigation: ({ message }) => /context was destroyed|destroyed before|no such frame/i.test(message),
  }
}

export async function startFirefox(profile) {
  const browser = await launchFirefox(profile)
  return {
    // A tab in the background would have its timers slowed down.
    newPage: async () => new Page(windowOf(await browser.newPage({ type: 'window' }))),
    close: () => browser.close(),
  }
}
