import { getByLabelSelector, getByPlaceholderSelector, getByRoleSelector, getByTextSelector } from 'ivya'

/** What finds elements: a page, or a locator within its own elements. */
export class Scope {
  getByRole(role, options) {
    return this.locator(getByRoleSelector(role, options))
  }

  getByLabel(text, options) {
    return this.locator(getByLabelSelector(text, options))
  }

  getByText(text, options) {
    return this.locator(getByTextSelector(text, options))
  }

  getByPlaceholder(text, options) {
    return this.locator(getByPlaceholderSelector(text, options))
  }
}

/** As Playwright's: it finds its element anew for each action, and waits until the action is possible. */
export class Locator extends Scope {
  #page
  #selector

  constructor(page, selector) {
    super()
    this.#page = page
    this.#selector = selector
  }

  page() {
    return this.#page
  }

  locator(selector, options) {
    return new Locator(this.#page, `${this.#selector} >> ${selector}`).filter(options)
  }

  filter({ hasText, ...unknown } = {}) {
    for (const name of Object.keys(unknown)) throw new TypeError(`This driver has no filter "${name}"`)
    return hasText === undefined ? this : this.locator(getByTextSelector(hasText).replace('text', 'has-text'))
  }

  nth(index) {
    return this.locator(`nth=${index}`)
  }

  first() {
    return this.nth(0)
  }

  last() {
    return this.nth(-1)
  }

  /** `action` runs in the page, with the tools of in-page.mjs, the selector and the argument. */
  #do(action, argument, timeout) {
    const source = `(tools) => (${action})(tools, ${JSON.stringify(this.#selector)}, ${JSON.stringify(argument)})`
    return this.#page.drive(source, { subject: this.#selector, timeout })
  }

  async waitFor({ state = 'visible', timeout } = {}) {
    await this.#do(({ expectState }, selector, state) => expectState(selector, state), state, timeout)
  }

  count() {
    return this.#do(({ all }, selector) => all(selector).length)
  }

  allTextContents() {
    return this.#do(({ all }, selector) => all(selector).map((it) => it.textContent))
  }

  isVisible() {
    return this.#do(({ isVisible }, selector) => isVisible(selector))
  }

  isDisabled() {
    return this.#do(({ one, getAriaDisabled }, selector) => getAriaDisabled(one(selector)))
  }

  evaluate(action, argument) {
    return this.#do(`({ one }, selector, argument) => (${action})(one(selector), argument)`, argument)
  }

  textContent() {
    return this.evaluate((it) => it.textContent)
  }

  inputValue() {
    return this.evaluate((it) => it.value)
  }

  isChecked() {
    return this.evaluate((it) => it.checked)
  }

  getAttribute(name) {
    return this.evaluate((it, name) => it.getAttribute(name), name)
  }

  async focus() {
    await this.#page.bringToFront()
    await this.evaluate((it) => it.focus())
  }

  async press(keys) {
    await this.focus()
    await this.#page.keyboard.press(keys)
  }

  async fill(text) {
    await this.#page.bringToFront()
    await this.#do(({ fill }, selector, text) => fill(selector, text), text)
  }

  async click({ clickCount = 1 } = {}) {
    await this.#page.bringToFront()
    do {
      const [x, y] = await this.#do(({ aim }, selector) => aim(selector))
      await this.#page.mouse.click(x, y, { clickCount })
    } while (await this.#do(({ hasMissed }) => hasMissed()))
  }

  dblclick() {
    return this.click({ clickCount: 2 })
  }

  async check() {
    if (!(await this.isChecked())) await this.click()
  }

  async uncheck() {
    if (await this.isChecked()) await this.click()
  }

  selectOption(wanted) {
    return this.#do(({ selectOption }, selector, wanted) => selectOption(selector, wanted), wanted)
  }

  setInputFiles(given) {
    const files = [given]
      .flat()
      .map(({ name, mimeType, buffer }) => ({ name, type: mimeType, bytes: [...buffer] }))
    return this.#do(({ setInputFiles }, selector, files) => setInputFiles(selector, files), files)
  }
}
