import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { launchWebKit } from '../../../scripts/lib/webkit.mjs'
import { Page } from './page.mjs'

/** WebDriver's characters for the keys that have none of their own. */
const KEYS = {
  Backspace: '\uE003',
  Tab: '\uE004',
  Enter: '\uE006',
  Shift: '\uE008',
  Control: '\uE009',
  Alt: '\uE00A',
  Escape: '\uE00C',
  Space: ' ',
  PageUp: '\uE00E',
  PageDown: '\uE00F',
  End: '\uE010',
  Home: '\uE011',
  ArrowLeft: '\uE012',
  ArrowUp: '\uE013',
  ArrowRight: '\uE014',
  ArrowDown: '\uE015',
  Delete: '\uE017',
  F2: '\uE032',
  Meta: '\uE03D',
}

function strokesOf(chord) {
  const values = chord.map((key) => KEYS[key] ?? key)
  return [
    ...values.map((value) => ({ type: 'keyDown', value })),
    ...values.toReversed().map((value) => ({ type: 'keyUp', value })),
  ]
}

const CLICK = ['pointerDown', 'pointerUp'].map((type) => ({ type, button: 0 }))

/** @returns {import('./page.mjs').Window} */
function windowOf(browser, handle) {
  const send = (method, path, body) => browser.inWindow(handle, () => browser.command(method, path, body))
  const act = (type, actions) => send('POST', 'actions', { actions: [{ type, id: type, actions }] })
  const evaluate = (expression) => send('POST', 'execute/sync', { script: `return ${expression}`, args: [] })
  return {
    goto: (url) => send('POST', 'url', { url }),
    reload: () => send('POST', 'refresh', {}),
    evaluate,
    // Each command does that.
    activate: async () => {},
    click: (x, y, count) =>
      act('pointer', [{ type: 'pointerMove', x, y, duration: 0 }, ...Array(count).fill(CLICK).flat()]),
    press: (chords) => act('key', chords.flatMap(strokesOf)),
    async resize({ width, height }) {
      const toolbar = await evaluate('outerHeight - innerHeight')
      await send('POST', 'window/rect', { width, height: height + toolbar })
    },
    close: () => send('DELETE', 'window'),
    isNavigation: ({ message }) => /unload|no such frame/i.test(message),
  }
}

export async function startWebKit(home) {
  const gtk = join(home, '.config/gtk-3.0')
  mkdirSync(gtk, { recursive: true })
  // The buttons of its toolbar would keep a window wider than a phone.
  writeFileSync(
    join(gtk, 'gtk.css'),
    'button, entry, toolbar { min-width: 0; padding: 0; margin: 0; border: 0 }',
  )
  // A scrollbar that floats takes the clicks on what lies under it, even while it is not drawn.
  writeFileSync(join(gtk, 'settings.ini'), '[Settings]\ngtk-overlay-scrolling = false\n')
  const browser = await launchWebKit(home)
  return {
    newPage: async () => new Page(windowOf(browser, await browser.newWindow())),
    close: () => browser.close(),
  }
}
