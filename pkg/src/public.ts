export type {
  Durability,
  Minium,
  Numeric,
  OpenOptions,
  Pairs,
  Pipeline,
  Reply,
  SyncCommands,
  Value,
} from './api.js'
export * from './errors.js'
export type * from './generated/commands.js'
