// As much of Playwright's Page as the playground's tests use, for the browsers that Playwright cannot drive.
import { EventEmitter } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { buildSync } from 'esbuild'
import { Locator, Scope } from './locator.mjs'

/**
 * What each browser's driver provides.
 * @typedef {object} Window
 * @property {(url: string) => Promise<unknown>} goto
 * @property {() => Promise<unknown>} reload
 * @property {(expression: string) => Promise<unknown>} evaluate it awaits a promise
 * @property {() => Promise<unknown>} activate
 * @property {(x: number, y: number, count: number) => Promise<unknown>} click
 * @property {(chords: string[][]) => Promise<unknown>} press the keys of a chord are held together
 * @property {(size: {width: number, height: number}) => Promise<unknown>} resize
 * @property {() => Promise<unknown>} close
 * @property {(error: Error) => boolean} isNavigation whether an evaluation failed because its document went
 */

export const TIMEOUT_MS = 60_000
const POLL_MS = 20

const entryPoints = [fileURLToPath(new URL('in-page.mjs', import.meta.url))]
const IN_PAGE = buildSync({ entryPoints, bundle: true, minify: true, write: false }).outputFiles[0].text

/** A string is a script, which gives nothing back. */
const callOf = (action, argument) =>
  typeof action === 'string' ? `(() => { ${action}\n})()` : `(${action})(${JSON.stringify(argument)})`

export class Page extends Scope {
  #window
  #events = new EventEmitter()
  #isClosed = false

  keyboard = {
    press: (keys) => this.#press([keys.split(/(?<=.)\+(?=.)/)]),
    type: (text) => this.#press([...text].map((character) => [character === '\n' ? 'Enter' : character])),
  }

  mouse = { click: (x, y, { clickCount = 1 } = {}) => this.#window.click(x, y, clickCount) }

  /** @param {Window} window */
  constructor(window) {
    super()
    this.#window = window
  }

  /** The only event is `pageerror`, and it comes with the next call. */
  on(event, listener) {
    if (event !== 'pageerror') throw new TypeError(`This driver has no event "${event}"`)
    this.#events.on(event, listener)
  }

  locator(selector, options) {
    return new Locator(this, selector).filter(options)
  }

  async #driveOnce(source) {
    const answer = await this.#window.evaluate(`globalThis.drive?.(${source}) ?? null`)
    if (answer === null) {
      await this.#window.evaluate(callOf(IN_PAGE))
      return this.#driveOnce(source)
    }
    const { uncaught, ...outcome } = JSON.parse(answer)
    for (const message of uncaught) this.#events.emit('pageerror', new Error(message))
    return outcome
  }

  /** Calls a function in the page with the tools of in-page.mjs, until it has all that it needs. */
  async drive(source, { subject = source, timeout = TIMEOUT_MS } = {}) {
    for (const deadline = Date.now() + timeout; ; await sleep(POLL_MS)) {
      const { result, failure, notYet } = await this.#driveOnce(source).catch((error) => {
        if (this.#isClosed || !this.#window.isNavigation(error)) throw error
        return { notYet: error.message }
      })
      if (failure !== undefined) throw new Error(failure)
      if (notYet === undefined) return result
      if (Date.now() > deadline) throw new Error(`Waited in vain for ${subject}: ${notYet}`)
    }
  }

  /** Only JSON passes, in both directions. */
  evaluate(action, argument) {
    return this.drive(`() => ${callOf(action, argument)}`)
  }

  async waitForFunction(action, argument, { timeout } = {}) {
    await this.drive(`async ({ need }) => need(await ${callOf(action, argument)}, 'it is false')`, {
      timeout,
    })
  }

  async #press(chords) {
    await this.bringToFront()
    await this.#window.press(chords)
  }

  async #collectErrors() {
    await this.drive('() => {}')
  }

  async goto(url) {
    await this.#window.goto(url)
  }

  async reload() {
    await this.#collectErrors()
    await this.#window.reload()
  }

  async bringToFront() {
    await this.#window.activate()
  }

  async setViewportSize(size) {
    await this.#window.resize(size)
    await this.waitForFunction(({ width }) => innerWidth === width, size)
  }

  isClosed() {
    return this.#isClosed
  }

  async close() {
    if (this.#isClosed) return
    await this.#collectErrors()
    this.#isClosed = true
    await this.#window.close()
  }
}
