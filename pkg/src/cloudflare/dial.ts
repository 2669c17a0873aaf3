import type { WebSocket as Socket } from '@cloudflare/workers-types/index'
import { isWebSocket, parseAddress } from '../net/address.js'
import type { DialOptions } from '../net/dial.js'
import { attempt } from '../net/dial.js'
import type { Flow } from '../net/message-wire.js'
import { messageOf, type OpenSocket, PROTOCOLS, WebSocketWire } from '../net/web-socket.js'
import type { Wire } from '../net/wire.js'

/** `onSend` comes before anything goes out, a close included, with its length. */
export function wireOver(
  socket: Socket,
  facts: Pick<OpenSocket, 'protocol' | 'peer' | 'local'>,
  onSend?: (length: number) => void,
  flow?: Flow,
): WebSocketWire {
  const send = (message: Uint8Array | string): void => {
    onSend?.(message.length)
    try {
      socket.send(message)
    } catch (error) {
      // The socket has closed, and its event is yet to come.
      wire.closed(error as Error)
    }
  }
  const wire: WebSocketWire = new WebSocketWire(
    {
      ...facts,
      sendBytes(bytes) {
        send(bytes.slice())
        return true
      },
      sendText: send,
      close() {
        onSend?.(0)
        closeSocket(socket)
      },
    },
    flow,
  )
  return wire
}

export function closeSocket(socket: Socket): void {
  try {
    socket.close(1000)
  } catch {
    // It was closed already.
  }
}

/** Opens a WebSocket by a request for an upgrade. */
function upgrade(url: URL, signal: AbortSignal | undefined): Promise<Wire> {
  return attempt(url, signal, (opened, failed) => {
    let isAbandoned = false
    const open = async (): Promise<void> => {
      const response = (await fetch(url.href.replace(/^ws/, 'http'), {
        headers: { upgrade: 'websocket', 'sec-websocket-protocol': PROTOCOLS.join(', ') },
      })) as Response & { webSocket: Socket | null }
      const socket = response.webSocket
      if (!socket) throw new Error(`it answered with HTTP ${response.status}`)
      socket.binaryType = 'arraybuffer'
      socket.accept()
      const protocol = response.headers.get('sec-websocket-protocol') ?? ''
      const wire = wireOver(socket, { protocol, peer: `${url.hostname}:${url.port || 0}`, local: 'worker:0' })
      socket.addEventListener('message', ({ data }) => wire.message(messageOf(data)))
      for (const event of ['close', 'error'] as const) socket.addEventListener(event, () => wire.destroy())
      if (isAbandoned) wire.destroy()
      else opened(wire)
    }
    open().catch(failed)
    return () => {
      isAbandoned = true
    }
  })
}

export async function dial(address: string | URL, { signal, tls }: DialOptions = {}): Promise<Wire> {
  const url = parseAddress(address)
  if (!isWebSocket(url))
    throw new TypeError(`A Worker reaches ${url.protocol}// through ws:// and \`minium bridge\``)
  if (tls) throw new TypeError('The option "tls" does not work in this runtime')
  return upgrade(url, signal)
}
