// What a client needs only once its store follows a server. In a browser it loads on demand.
export { startLink } from '../sync/link.js'
export { readStatus, replicaOf, watchStatus } from './replication.js'
