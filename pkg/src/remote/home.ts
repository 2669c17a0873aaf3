import type { Home } from '../client/connection.js'

export const elsewhere = async (): Promise<never> => {
  throw new TypeError('The store is on a server: this needs one from open()')
}

export const ON_A_SERVER: Home = { persist: elsewhere, estimate: elsewhere, isLeader: false }
