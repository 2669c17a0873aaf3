/** @type {(n: number) => {title: string, status: string, votes: number}} */
export const rowAt = (n) => ({ title: `The title of issue number ${n}`, status: 'open', votes: n % 100 })
