import { isWebSocket, parseAddress } from './address.js'
import type { DialOptions } from './dial.js'
import { attempt } from './dial.js'
import { messageOf, PROTOCOLS, WebSocketWire } from './web-socket.js'
import type { Wire } from './wire.js'

const NORMAL_CLOSURE = 1000

/** Dials with the browser's WebSocket. */
export async function dialFromBrowser(
  address: string | URL,
  { signal, tls }: DialOptions = {},
): Promise<Wire> {
  const url = parseAddress(address)
  if (!isWebSocket(url)) {
    throw new TypeError(`A browser cannot reach ${url.protocol}// directly: use ws:// and \`minium bridge\``)
  }
  if (tls) throw new TypeError('The option "tls" does not work in this runtime')
  return attempt(url, signal, (opened, failed) => {
    const socket = new WebSocket(url.href, PROTOCOLS)
    const close = (): void => socket.close(NORMAL_CLOSURE)
    socket.binaryType = 'arraybuffer'
    // A browser keeps the reason from the page.
    socket.onclose = () =>
      failed(new Error('it is unreachable, or does not allow this origin (see --allow-origin)'))
    socket.onopen = () => {
      const wire = new WebSocketWire({
        protocol: socket.protocol,
        peer: `${url.hostname}:${url.port || (url.protocol === 'wss:' ? 443 : 80)}`,
        local: 'browser:0',
        sendBytes(bytes) {
          socket.send(bytes)
          return true
        },
        sendText: (text) => socket.send(text),
        close,
      })
      socket.onmessage = ({ data }) => wire.message(messageOf(data))
      socket.onclose = () => wire.closed()
      opened(wire)
    }
    return close
  })
}
