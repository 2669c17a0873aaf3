import type { SyncErrorCode } from '../api.js'

/** The line that the engine publishes about its link. */
export interface Report {
  /** Names the engine, and changes when another tab takes the lead. */
  run: string
  online: boolean
  pending: number
  rejected: number
  /** Not 0 while the engine wants credentials. It grows with each request. */
  login: number
  /** The latest ticket of MINIUM LINK CONFIRM that has been met. */
  confirmed: number
  code: SyncErrorCode | undefined
  message: string
}

export const CHANNEL = '__minium__:sync'

export function parseReport(line: string): Report {
  const [run = '', online, pending, rejected, login, confirmed, code, ...message] = line.split(' ')
  return {
    run,
    online: online === '1',
    pending: Number(pending),
    rejected: Number(rejected),
    login: Number(login),
    confirmed: Number(confirmed),
    code: code === '-' ? undefined : (code as SyncErrorCode),
    message: message.join(' '),
  }
}
