// A loopback port that a client under test is told of, and must not dial.
import { once } from 'node:events'
import { connect, createServer } from 'node:net'

/** `close` resolves to the number of connections that were made to it. */
export async function startTripwire() {
  const host = '127.0.0.1'
  let count = 0
  const server = createServer((socket) => {
    count++
    socket.destroy()
  })
  await once(server.listen(0, host), 'listening')
  const { port } = server.address()

  async function close() {
    // Connections are accepted in order, so all earlier ones are counted when this one ends.
    await once(connect(port, host).resume(), 'close')
    await once(server.close(), 'close')
    return count - 1
  }
  return { host, port, url: `redis://${host}:${port}`, close }
}
