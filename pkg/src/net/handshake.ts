import { ConnectionError, ReplyError } from '../errors.js'
import { encodeCommands } from '../resp/request-writer.js'
import { DIAL_TIMEOUT_MS } from './dial.js'
import type { Wire } from './wire.js'

const MAX_LINE = 1024

/**
 * Sends commands that must each be answered OK, and resolves to the bytes that came after those replies. It
 * leaves the wire paused, or else destroyed.
 */
export function handshake(wire: Wire, commands: string[][]): Promise<Uint8Array> {
  return new Promise((resolve, reject) => {
    let owed = commands.length
    let line = ''
    const fail = (error: Error): void => {
      if (owed === 0) return
      owed = 0
      clearTimeout(timer)
      wire.destroy()
      reject(error)
    }
    const lose = (): void => fail(new ConnectionError('The server did not answer the login'))
    const timer = setTimeout(lose, DIAL_TIMEOUT_MS)
    const data = (bytes: Uint8Array): void => {
      for (let at = 0; at < bytes.length && owed > 0; ) {
        line += String.fromCharCode(bytes[at++] as number)
        if (!line.endsWith('\n') && line.length < MAX_LINE) continue
        if (line.startsWith('-')) fail(new ReplyError(line.slice(1).trim()))
        else if (line !== '+OK\r\n') lose()
        else if (--owed === 0) {
          clearTimeout(timer)
          wire.pause()
          resolve(bytes.subarray(at))
        }
        line = ''
      }
    }
    wire.listen({ data, drain() {}, end: lose, close: lose })
    wire.write(encodeCommands(commands))
  })
}
