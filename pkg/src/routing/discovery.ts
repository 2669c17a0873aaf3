// The ways for `connect` to find servers that it was not given. In `minium/client` they load on demand.
export { connectToPrimary } from '../remote/sentinels.js'
export { connectToCluster } from './cluster.js'
