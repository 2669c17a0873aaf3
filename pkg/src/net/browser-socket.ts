import type { Bindings } from '../engine/instance.js'
import { attempt, type DialOptions, isWebSocket, parseAddress } from './address.js'
import { messageOf, PROTOCOLS, WebSocketWire } from './web-socket.js'
import type { Wire } from './wire.js'

/** Dials with the browser's WebSocket, which src/web/socket.rs holds. */
export async function dialFromBrowser(
  loadBindings: () => Promise<Bindings>,
  address: string | URL,
  { signal, tls }: DialOptions = {},
): Promise<Wire> {
  const url = parseAddress(address)
  if (!isWebSocket(url)) {
    throw new TypeError(`A browser cannot reach ${url.protocol}// directly: use ws:// and \`minium bridge\``)
  }
  if (tls) throw new TypeError('The option "tls" does not work in this runtime')
  const bindings = await loadBindings()
  return attempt(url, signal, (opened, failed) => {
    let wire: WebSocketWire | undefined
    const close = (): void => bindings.close_socket(socket)
    const socket = bindings.open_socket(url.href, PROTOCOLS, (event) => {
      if (event.type === 'message') {
        wire?.message(messageOf((event as MessageEvent<ArrayBuffer | string>).data))
      } else if (event.type === 'open') {
        wire = new WebSocketWire({
          protocol: bindings.socket_protocol(socket),
          peer: `${url.hostname}:${url.port || (url.protocol === 'wss:' ? 443 : 80)}`,
          local: 'browser:0',
          sendBytes(bytes) {
            bindings.send_bytes(socket, bytes)
            return true
          },
          sendText: (text) => bindings.send_text(socket, text),
          close,
        })
        opened(wire)
      } else if (wire) wire.closed()
      // A browser keeps the reason from the page.
      else failed(new Error('it is unreachable, or does not allow this origin (see --allow-origin)'))
    })
    return close
  })
}
