import { connect, isIP } from 'node:net'
import { isWebSocket, parseAddress } from '../net/address.js'
import type { DialOptions } from '../net/dial.js'
import { attempt } from '../net/dial.js'
import { PROTOCOLS } from '../net/web-socket.js'
import type { Wire } from '../net/wire.js'
import { SocketWire, TCP_OPTIONS } from './socket-wire.js'
import { loadWs, WS_OPTIONS, wsWire } from './ws-wire.js'

export async function dial(address: string | URL, options: DialOptions = {}): Promise<Wire> {
  const url = parseAddress(address)
  const isSecure = url.protocol.endsWith('ss:')
  if (options.tls && !isSecure) throw new TypeError('The option "tls" needs rediss:// or wss://')
  return isWebSocket(url) ? dialWebSocket(url, options) : dialSocket(url, isSecure, options)
}

async function dialSocket(url: URL, isSecure: boolean, { signal, tls }: DialOptions): Promise<Wire> {
  const host = url.hostname.replace(/^\[|\]$/g, '')
  const where = { host, port: Number(url.port || 6379), allowHalfOpen: true }
  const secure = isSecure && (await import('node:tls'))
  return attempt(url, signal, (opened, failed) => {
    const socket = secure
      ? secure.connect({ ...(isIP(host) ? {} : { servername: host }), ...tls, ...where })
      : connect(where)
    socket.setNoDelay().setKeepAlive(true, TCP_OPTIONS.keepAliveInitialDelay)
    socket
      .on('error', failed)
      .once(secure ? 'secureConnect' : 'connect', () => opened(new SocketWire(socket)))
    return () => socket.destroy()
  })
}

async function dialWebSocket(url: URL, { signal, tls }: DialOptions): Promise<Wire> {
  const { WebSocket } = await loadWs()
  return attempt(url, signal, (opened, failed) => {
    const webSocket = new WebSocket(url, PROTOCOLS, { ...tls, ...WS_OPTIONS })
    webSocket.on('error', failed).once('upgrade', ({ socket }) => {
      socket.setKeepAlive(true, TCP_OPTIONS.keepAliveInitialDelay)
      webSocket.once('open', () => opened(wsWire(webSocket, socket)))
    })
    return () => webSocket.terminate()
  })
}
