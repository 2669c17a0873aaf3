import { X509Certificate } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { createServer, type IncomingMessage, type RequestListener, type Server } from 'node:http'
import { createServer as createSecureServer } from 'node:https'
import { isIP, type Socket } from 'node:net'
import { chooseProtocol } from '../net/web-socket.js'
import type { Wire } from '../net/wire.js'
import { servePlayground } from './playground.js'
import { restListener } from './rest.js'
import { TCP_OPTIONS } from './socket-wire.js'
import { loadWs, WS_OPTIONS, wsWire } from './ws-wire.js'

export interface HttpOptions {
  /** `*` stands for all. */
  origins: string[]
  /** The names by which the server may be called, besides its addresses, localhost and its certificate's. */
  hosts: string[]
  tls: { certFile: string; keyFile: string } | undefined
  hasPlayground?: boolean | undefined
  /** The store has an `authenticate`. */
  takesTokens?: boolean | undefined
}

/** For a request's head, and for a TLS handshake. */
const HEAD_TIMEOUT_MS = 10_000

function routes(accept: (wire: Wire) => void, takesTokens: boolean): RequestListener {
  const rest = restListener(accept, takesTokens)
  return (request, response) => {
    if (request.method !== 'GET' || request.url !== '/') return rest(request, response)
    response.writeHead(426, { upgrade: 'websocket', 'content-type': 'text/plain' })
    response.end("This port serves RESP over WebSocket, and Upstash's REST protocol.\n")
  }
}

/**
 * Returns what makes a server, one for each address. `respond` gets the requests that are not for a WebSocket.
 * It and `accept` get only those whose Host and Origin are allowed.
 */
export async function prepareHttp(
  { origins, hosts, tls, hasPlayground, takesTokens = false }: HttpOptions,
  accept: (wire: Wire) => void,
  respond = routes(accept, takesTokens),
): Promise<() => Server> {
  const keys = tls && { cert: readFileSync(tls.certFile), key: readFileSync(tls.keyFile) }
  const refusalOf = guard(origins, hosts, keys && new X509Certificate(keys.cert))
  const webSockets = new (await loadWs()).WebSocketServer({
    ...WS_OPTIONS,
    noServer: true,
    clientTracking: false,
    handleProtocols: (offers) => chooseProtocol(offers) ?? false,
    verifyClient: ({ req }, done) => {
      const refusal = refusalOf(req)
      done(!refusal, 403, refusal, { 'Content-Type': 'text/plain' })
    },
  })
  const onRequest: RequestListener = (request, response) => {
    const refusal = refusalOf(request)
    if (refusal) response.writeHead(403, { 'content-type': 'text/plain', connection: 'close' }).end(refusal)
    else if (!(hasPlayground && servePlayground(request, response))) respond(request, response)
  }
  const options = {
    ...TCP_OPTIONS,
    headersTimeout: HEAD_TIMEOUT_MS,
    connectionsCheckingInterval: HEAD_TIMEOUT_MS,
  }
  return () =>
    (keys
      ? createSecureServer({ ...options, ...keys, handshakeTimeout: HEAD_TIMEOUT_MS }, onRequest)
      : createServer(options, onRequest)
    ).on('upgrade', (request, socket, head) =>
      webSockets.handleUpgrade(request, socket, head, (webSocket) =>
        accept(wsWire(webSocket, socket as Socket)),
      ),
    )
}

function parseOrigin(given: string): string {
  const url = URL.canParse(given) ? new URL(given) : undefined
  if (given === '*') return given
  if (
    url?.host &&
    !url.host.includes('*') &&
    url.href.replace(/\/$/, '') === `${url.protocol}//${url.host}`
  ) {
    return `${url.protocol}//${url.host}`
  }
  throw new Error('--allow-origin takes an origin with no path, such as http://localhost:5173')
}

function parseHost(given: string): string {
  if (/^[\w.-]+$/.test(given) || isIP(given)) return given.toLowerCase()
  throw new Error('--allow-host takes a name with no scheme or port, such as store.example.com')
}

/**
 * Any page can make a browser dial this machine, and by pointing a name of its own here can pass for the server's
 * own origin. Only Origin and Host tell. The result says why a request is refused, if it is.
 */
function guard(
  allowedOrigins: string[],
  allowedHosts: string[],
  certificate: X509Certificate | undefined,
): (request: IncomingMessage) => string | undefined {
  const origins = new Set(allowedOrigins.map(parseOrigin))
  const hosts = new Set(['localhost', ...allowedHosts.map(parseHost)])
  const isOurs = (name: string): boolean =>
    isIP(name) !== 0 ||
    hosts.has(name) ||
    name.endsWith('.localhost') ||
    Boolean(certificate?.checkHost(name))
  return ({ headers }) => {
    const [host, address, name] =
      /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d+)?$/.exec(headers.host?.toLowerCase() ?? '') ?? []
    if (!host || !isOurs(address ?? name ?? '')) return 'This Host is not allowed: see --allow-host.\n'
    // The second is what the protocol's version 8 called it.
    const origin = headers.origin ?? headers['sec-websocket-origin']
    if (origin === undefined || origins.has('*') || origins.has(String(origin))) return undefined
    // Without a certificate, a proxy in front may have one.
    if (origin === `https://${host}` || (!certificate && origin === `http://${host}`)) return undefined
    return 'This Origin is not allowed: see --allow-origin.\n'
  }
}
