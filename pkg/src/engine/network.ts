// All that a store needs to use the network. In a browser it loads on demand.
export { dialStore } from './dial-store.js'
export { expose } from './expose.js'
export { acceptWire, WirePeer } from './wire-peer.js'
