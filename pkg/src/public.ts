export type {
  Durability,
  ImportOptions,
  ImportResult,
  ImportSource,
  Minium,
  Numeric,
  OpenOptions,
  Pairs,
  Pipeline,
  Reply,
  Stop,
  StreamEntry,
  SyncCommands,
  Transaction,
  Value,
} from './api.js'
export * from './errors.js'
export type * from './generated/commands.js'
