// Upstash's REST protocol. Each request is a connection of its own, to whatever takes a wire.

import { ReplyError } from '../errors.js'
import { pipe } from '../net/pipe.js'
import type { Wire } from '../net/wire.js'
import type { Word } from '../resp/words.js'
import { keyword } from '../resp/words.js'
import { RestConnection } from './connection.js'
import { EarlyAnswer } from './early-answer.js'
import { streamEvents } from './events.js'
import { errorJson, outcomeJson } from './json.js'
import {
  commandFrom,
  commandsFrom,
  objectionTo,
  parseJson,
  Refusal,
  type RestRequest,
  readBody,
  readTarget,
} from './request.js'

export interface RestResponse {
  status: number
  headers: Record<string, string>
  body: string | ReadableStream<Uint8Array> | null
}

/** Who is asking, and whom. */
export interface RestRoute extends Pick<Wire, 'peer' | 'local'> {
  accept(wire: Wire): void
  /** The request's signal may miss that the client has gone, so the store asks before it serves a blocked command. */
  needsProbes?: boolean
  /** The store has an `authenticate`. */
  takesTokens?: boolean
}

type Result = [status: number, json: string]
type Answer = [status: number, body: RestResponse['body'], type?: string]

const METHODS = ['GET', 'POST', 'PUT']
/** The paths at which Upstash sends events. They are its endpoints, as `pipeline` is, and not all that subscribe. */
const EVENT_PATHS = ['subscribe', 'psubscribe', 'monitor']

/** The host has already decided that the request's origin is allowed. */
export async function respond(request: RestRequest, route: RestRoute): Promise<RestResponse> {
  const headers: Record<string, string> = { 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' }
  const origin = request.header('origin')
  if (origin !== undefined) headers['access-control-allow-origin'] = origin
  if (request.method === 'OPTIONS') {
    headers['access-control-allow-methods'] = METHODS.join(', ')
    headers['access-control-allow-headers'] = request.header('access-control-request-headers') ?? ''
    headers['access-control-max-age'] = '7200'
    return { status: 204, headers, body: null }
  }
  const [status, body, type = 'application/json'] = await answer(request, route).catch(
    (error: unknown): Answer => {
      if (error instanceof Refusal) return [error.status, errorJson(error.message)]
      throw error
    },
  )
  headers['content-type'] = type
  if (status === 405) headers.allow = METHODS.join(', ')
  return { status, headers, body }
}

async function answer(request: RestRequest, route: RestRoute): Promise<Answer> {
  if (!METHODS.includes(request.method)) throw new Refusal(405, `ERR use ${METHODS.join(', ')}`)
  const { path, query } = readTarget(request.target)
  const bearer = /^bearer +(.+)$/i.exec(request.header('authorization') ?? '')?.[1]
  const token = bearer ?? (route.takesTokens ? null : query.get('_token'))
  if (token === null) throw new Refusal(401, 'NOAUTH send the header Authorization: Bearer TOKEN')
  query.delete('_token')
  if ((request.header('upstash-response-format') ?? 'json').toLowerCase() !== 'json')
    throw new Refusal(400, 'ERR the only response format is json')

  const { client, server } = pipe(route.peer, route.local)
  const connection = new RestConnection(client)
  request.signal.addEventListener('abort', connection.end)
  route.accept(server)
  let isStreaming = false
  try {
    // First, so that a stranger's body is never read.
    await (route.takesTokens
      ? connection.logInWithToken(token)
      : connection.logIn(token, bearer !== undefined))
    const first = keyword(path[0])
    if (EVENT_PATHS.includes(first)) {
      const events = await streamEvents(connection, first, path.slice(1))
      isStreaming = true
      return [200, events, 'text/event-stream']
    }
    const inBase64 = request.header('upstash-encoding')?.toLowerCase() === 'base64'
    const render = (reply: unknown): string => outcomeJson(reply, inBase64)
    const result = perform(connection, path, query, await readBody(request)).then((outcome): Result => {
      if ('each' in outcome) return [200, `[${outcome.each.map(render)}]`]
      return [outcome.only instanceof ReplyError ? 400 : 200, render(outcome.only)]
    })
    const answer = await (route.needsProbes ? withProbes(connection, result) : result)
    isStreaming = typeof answer[1] !== 'string'
    return answer
  } finally {
    if (!isStreaming) connection.end()
  }
}

/** Gives the result, unless a probe comes first. The response must then start, and so has the status 200. */
function withProbes(connection: RestConnection, result: Promise<Result>): Promise<Answer> {
  const early = new EarlyAnswer(connection.end)
  connection.answerProbes(() => early.probe())
  result
    .then(
      ([, json]) => early.finish(json),
      (error: Error) => early.finish(errorJson(error.message)),
    )
    .then(connection.end)
  return Promise.race([result, early.body.then((body): Answer => [200, body])])
}

async function perform(
  connection: RestConnection,
  path: Word[],
  query: URLSearchParams,
  body: Uint8Array,
): Promise<{ only: unknown } | { each: unknown[] }> {
  const run = async (words: Word[]): Promise<unknown> => {
    const objection = objectionTo(words)
    return objection ? new ReplyError(objection) : connection.ask(words)
  }
  const kind = path.length === 1 && keyword(path[0])
  if (kind === 'pipeline') return { each: await Promise.all(commandsFrom(parseJson(body)).map(run)) }
  if (kind === 'multi-exec') return transact(connection, commandsFrom(parseJson(body)))
  if (path.length === 0) return { only: await run(commandFrom(parseJson(body))) }
  const options = [...query].flatMap(([name, value]) => (value === '' ? [name] : [name, value]))
  return { only: await run([...path, ...(body.length > 0 ? [body] : []), ...options]) }
}

async function transact(
  connection: RestConnection,
  commands: Word[][],
): Promise<{ only: unknown } | { each: unknown[] }> {
  const objection = commands.map(objectionTo).find(Boolean)
  if (objection) return { only: new ReplyError(objection) }
  // If MULTI is refused, the commands must not run without it.
  const opening = await connection.ask(['MULTI'])
  if (opening instanceof ReplyError) return { only: opening }
  const replies = await Promise.all([...commands, ['EXEC']].map((words) => connection.ask(words)))
  const results = replies.at(-1)
  return Array.isArray(results)
    ? { each: results }
    : { only: replies.find((reply) => reply instanceof ReplyError) }
}
