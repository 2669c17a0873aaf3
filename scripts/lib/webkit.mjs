// WebKitGTK, with as much of Playwright's interface as the tests use. Playwright drives only its own builds of WebKit.
//
// WebDriver opens and closes the windows. It runs one command at a time, so scripts take another way: each page has a
// WebSocket to this process, and several can be waiting at once.
import { EventEmitter, once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { WebSocketServer } from 'ws'
import { findWebKit } from '../toolchain.mjs'
import { freePort, HOST, startProgram } from './servers.mjs'

/**
 * Runs in the page.
 * @param {string} url
 */
function obey(url) {
  const socket = new WebSocket(url)
  /** @param {object} message */
  const send = (message) => socket.send(JSON.stringify(message))
  socket.onmessage = async ({ data }) => {
    const { id, source, argument } = JSON.parse(data)
    try {
      send({ id, result: await new Function(`return ${source}`)()(argument) })
    } catch (error) {
      send({ id, error: String(error) })
    }
  }
  for (const level of /** @type {const} */ (['log', 'error']))
    console[level] = (...words) => send({ text: words.join(' ') })
}

class Page extends EventEmitter {
  /** @type {import('ws').WebSocket | undefined} */
  #socket
  /** @type {Map<number, {resolve(result: unknown): void, reject(error: Error): void}>} */
  #calls = new Map()
  #lastCall = 0
  #browser
  #handle

  /**
   * @param {Browser} browser
   * @param {string} handle
   */
  constructor(browser, handle) {
    super()
    this.#browser = browser
    this.#handle = handle
  }

  /** @param {string} url */
  async goto(url) {
    const { sockets } = this.#browser
    const { port } = /** @type {import('node:net').AddressInfo} */ (sockets.address())
    // The driver can return from a navigation while the page's modules are still being fetched.
    const script = `const start = () => (${obey})('ws://${HOST}:${port}')
      document.readyState === 'complete' ? start() : addEventListener('load', start)`
    const socket = await this.#browser.inWindow(this.#handle, async () => {
      await this.#browser.command('POST', 'url', { url })
      const connected = once(sockets, 'connection')
      await this.#browser.command('POST', 'execute/sync', { script, args: [] })
      return /** @type {import('ws').WebSocket} */ ((await connected)[0])
    })
    this.#socket = socket
    socket.on('message', (data) => {
      const { id, result, error, text } = JSON.parse(String(data))
      if (id === undefined) this.emit('console', { text: () => text })
      else if (error) this.#calls.get(id)?.reject(new Error(error))
      else this.#calls.get(id)?.resolve(result)
      this.#calls.delete(id)
    })
    socket.on('close', () => {
      for (const { reject } of this.#calls.values()) reject(new Error('The page has closed'))
    })
  }

  /**
   * @param {Function} source
   * @param {unknown} [argument]
   */
  evaluate(source, argument) {
    const id = ++this.#lastCall
    this.#socket?.send(JSON.stringify({ id, source: String(source), argument }))
    return new Promise((resolve, reject) => this.#calls.set(id, { resolve, reject }))
  }

  isClosed() {
    return this.#socket !== undefined && this.#socket.readyState !== this.#socket.OPEN
  }

  async close() {
    const closed = this.#socket && once(this.#socket, 'close')
    await this.#browser.inWindow(this.#handle, () => this.#browser.command('DELETE', 'window'))
    await closed
  }
}

class Browser {
  sockets = new WebSocketServer({ host: HOST, port: 0 })
  /** @type {Promise<unknown>} */
  #lastTurn = Promise.resolve()
  #session
  #firstWindow = ''
  #programs

  /**
   * @param {string} session its address
   * @param {{kill(): Promise<void>}[]} programs
   */
  constructor(session, programs) {
    this.#session = session
    this.#programs = programs
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {object} [body]
   */
  command(method, path, body) {
    return request(method, `${this.#session}/${path}`, body)
  }

  /**
   * @template T
   * @param {string} handle
   * @param {() => Promise<T>} action
   */
  inWindow(handle, action) {
    const turn = this.#lastTurn.then(() => this.command('POST', 'window', { handle })).then(action)
    this.#lastTurn = turn.catch(() => {})
    return turn
  }

  /** The driver gives up the whole browser when one of its pages crashes. */
  isLost() {
    return this.command('GET', 'window/handles').then(
      () => false,
      () => true,
    )
  }

  /** @returns {Promise<string>} its handle */
  async newWindow() {
    this.#firstWindow ||= await this.command('GET', 'window')
    const opening = () => this.command('POST', 'window/new', { type: 'window' })
    return (await this.inWindow(this.#firstWindow, opening)).handle
  }

  async newPage() {
    return new Page(this, await this.newWindow())
  }

  async close() {
    await request('DELETE', this.#session).catch(() => {})
    for (const socket of this.sockets.clients) socket.terminate()
    this.sockets.close()
    // A browser that the driver has given up ends with its display, and until then holds the driver's output open.
    await Promise.all(this.#programs.map((program) => program.kill()))
  }
}

/**
 * @param {string} method
 * @param {string} url
 * @param {object} [body]
 * @returns {Promise<any>}
 */
async function request(method, url, body) {
  const response = await fetch(url, { method, body: JSON.stringify(body) })
  const { value } = /** @type {{value: any}} */ (await response.json())
  if (!response.ok) throw new Error(`WebKit's driver says: ${value.error} ${value.message}`)
  return value
}

/**
 * A driven WebKit is always private: it keeps IndexedDB in memory.
 * @param {string} home a folder for what it writes all the same
 */
export async function launchWebKit(home) {
  const { driver, xvfb } = findWebKit()
  const display = await startProgram(xvfb, ['-displayfd', '1', '-nolisten', 'tcp'], /^(\d+)\n/m)
  const port = await freePort()
  const settings = [
    `DISPLAY=:${display.match[1]}`,
    `HOME=${home}`,
    'NO_AT_BRIDGE=1',
    'WEBKIT_DISABLE_COMPOSITING_MODE=1',
  ]
  // The driver prints nothing when it is ready.
  const launcher = [
    '-c',
    'echo started; exec env "$@"',
    'sh',
    ...settings,
    driver,
    `--host=${HOST}`,
    `--port=${port}`,
  ]
  const server = await startProgram('sh', launcher, /started/)
  const address = `http://${HOST}:${port}`
  for (let tries = 0; !(await request('GET', `${address}/status`).catch(() => false)); tries++) {
    if (tries === 600) throw new Error(`WebKit's driver did not start:\n${server.output()}`)
    await sleep(100)
  }
  const { sessionId } = await request('POST', `${address}/session`, { capabilities: {} })
  return new Browser(`${address}/session/${sessionId}`, [server, display])
}
