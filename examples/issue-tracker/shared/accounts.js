// Sample accounts, with the projects that each may read and write. A real app has these in its own database.
export const ACCOUNTS = new Map([
  ['maintainer', { read: ['web', 'mobile', 'infra'], write: ['web', 'mobile', 'infra'] }],
  ['designer', { read: ['web', 'mobile'], write: ['web'] }],
  ['guest', { read: ['web'], write: [] }],
])

/** Anyone can make this token. A real app gives the one that its login has issued. */
export const tokenOf = (account) => `sample-token-of-${account}`
