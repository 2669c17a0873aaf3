import type { RequestListener } from 'node:http'
import { pipeline, Readable } from 'node:stream'
import type { ReadableStream } from 'node:stream/web'
import type { Wire } from '../net/wire.js'
import { respond } from '../rest/respond.js'
import { addressesOf } from './socket-wire.js'

/** Serves Upstash's REST protocol. */
export function restListener(accept: (wire: Wire) => void, takesTokens: boolean): RequestListener {
  return async (request, response) => {
    const gone = new AbortController()
    response.on('close', () => response.writableFinished || gone.abort())
    try {
      const { status, headers, body } = await respond(
        {
          method: request.method ?? '',
          target: request.url ?? '',
          header: (name) => request.headers[name]?.toString(),
          body: request,
          signal: gone.signal,
        },
        { ...addressesOf(request.socket), accept, takesTokens },
      )
      response.writeHead(status, headers)
      if (body === null || typeof body === 'string') response.end(body)
      else pipeline(Readable.fromWeb(body as ReadableStream), response, () => {})
    } catch (error) {
      // The client has hung up in the middle of its body.
      response.destroy(error as Error)
    }
  }
}
