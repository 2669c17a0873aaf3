// Who may do what. The Node server, the gateway and the Durable Object all use these two functions.
import { ACCOUNTS, tokenOf } from '../shared/accounts.js'

export function authenticate(token) {
  const user = [...ACCOUNTS.keys()].find((account) => tokenOf(account) === token)
  if (!user) return undefined
  const { read, write } = ACCOUNTS.get(user)
  return {
    user,
    read: read.flatMap((project) => [`project:${project}`, `issue:${project}:*`]),
    write: write.map((project) => `issue:${project}:*`),
  }
}

export function validate({ commands }) {
  if (commands.flat().some((word) => /password\s*=/i.test(word)))
    throw new Error('An issue must not contain a password.')
}
