import { serve } from 'minium/server'
import { respClientFor } from '../support/resp.mjs'

export const ADA = { user: 'ada', read: ['ada:*', 'all:*'], write: ['ada:*'] }
export const BOB = { user: 'bob', read: ['bob:*', 'all:*'], write: ['bob:*'] }

/** A server whose `logins` has the answer for each token. A test may change them. */
export async function serverFor(t, options = {}) {
  const logins = { 'ada-token': ADA, 'bob-token': BOB, ...options.logins }
  const { logins: _, ...others } = options
  const server = await serve({ port: 0, httpPort: 0, authenticate: (token) => logins[token], ...others })
  t.after(() => server.close())
  const port = Number(new URL(server.url).port)
  /** A plain connection, which nothing would reconnect. */
  const socket = async (token) => {
    const client = await respClientFor(t, port)
    const reply = token && (await client.call('MINIUM', 'TOKEN', token))
    if (reply?.type === '-') throw new Error(reply.text)
    return client
  }
  return { ...server, port, logins, socket }
}

export async function rest(url, token, body, path = '') {
  const headers = { authorization: `Bearer ${token}` }
  const response = await fetch(url + path, { method: 'POST', headers, body: JSON.stringify(body) })
  return [response.status, await response.json()]
}

/** A promise that the test resolves. */
export function latch() {
  let open
  const opened = new Promise((resolve) => {
    open = resolve
  })
  return Object.assign(opened, { open })
}
