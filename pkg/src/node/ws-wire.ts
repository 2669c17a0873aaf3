import type { Socket } from 'node:net'
import type { WebSocket } from 'ws'
import { MAX_MESSAGE, WebSocketWire } from '../net/web-socket.js'
import type { Wire } from '../net/wire.js'
import { addressesOf, pooledCopy } from './socket-wire.js'

/** For both clients and servers. */
export const WS_OPTIONS = { maxPayload: MAX_MESSAGE, perMessageDeflate: false, autoPong: false }

/** Loaded only when needed, so that importing the package stays quick. */
export const loadWs = (): Promise<typeof import('ws')> => import('ws')

/** `socket` is the one beneath `webSocket`. */
export function wsWire(webSocket: WebSocket, socket: Socket): Wire {
  const wire = new WebSocketWire({
    protocol: webSocket.protocol,
    ...addressesOf(socket),
    sendBytes(bytes) {
      webSocket.send(pooledCopy(bytes))
      return !socket.writableNeedDrain
    },
    sendText: (text) => webSocket.send(text),
    close: (atOnce) => (atOnce ? webSocket.terminate() : webSocket.close(1000)),
    // With credit, the window bounds what comes, and grants must still be heard.
    setPaused: (paused) => (paused && !wire.hasCredit ? webSocket.pause() : webSocket.resume()),
  })
  socket.on('drain', () => wire.drained())
  webSocket.on('message', (data: Buffer, isBinary) => wire.message(isBinary ? data : data.toString()))
  // Pongs must not pile up for a peer that does not read.
  webSocket.on('ping', (data) => socket.writableNeedDrain || webSocket.pong(data))
  webSocket.on('error', (error) => wire.closed(error))
  webSocket.on('close', () => wire.closed())
  return wire
}
