import type { Minium } from '../api.js'

/** Settings under Redis's names. */
export type Config = Readonly<Record<string, string | number>>

export interface TestNode {
  readonly host: string
  readonly port: number
  /** For `connect` and other Redis clients. */
  readonly url: string
  /** With `http-port` in its config. */
  readonly webSocketUrl: string | undefined
  readonly isUp: boolean
  /** This node's own client, which follows no redirection. A restart makes a new one. */
  readonly db: Minium
  /** Ends it at once, as a crash would. Its data and its port are kept for `restart`. */
  kill(): Promise<void>
  restart(): Promise<void>
}

export interface Group {
  /** Breaks the links between a node and some others, or all. Clients still reach it. */
  cut(node: TestNode, others?: TestNode | TestNode[]): void
  heal(): void
  /** Ends every node and deletes the data. */
  close(): Promise<void>
}

export interface ClusterOptions {
  /** The default is 3. */
  primaries?: number | undefined
  /** For each primary. The default is 1. */
  replicas?: number | undefined
  /** For every node. Here `cluster-node-timeout` is 1000 by default. */
  config?: Config | undefined
}

export interface TestCluster extends Group {
  /** Those that started as primaries come first. */
  readonly nodes: TestNode[]
  /** The node that serves a key, once one that is up does. */
  primaryOf(key: string): Promise<TestNode>
}

export interface SentinelGroupOptions {
  /** The default is `'mymaster'`. */
  name?: string | undefined
  /** The default is 2. */
  replicas?: number | undefined
  /** The default is 3. The quorum is a majority. */
  sentinels?: number | undefined
  /** For the primary and the replicas. */
  config?: Config | undefined
  /** As for SENTINEL SET. Here `down-after-milliseconds` is 1000 and `failover-timeout` 5000 by default. */
  watch?: Config | undefined
}

export interface TestSentinelGroup extends Group {
  readonly name: string
  readonly sentinels: TestNode[]
  /** The first started as the primary. */
  readonly servers: TestNode[]
  /** The server that most sentinels name, once it is one that is up. */
  primary(): Promise<TestNode>
}
