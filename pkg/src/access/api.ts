/** How much one user may write. Each may be `Infinity`. */
export interface UserLimits {
  /** The bytes of one command or transaction, or of all that one script writes. The default is 8 MB. */
  writeBytes?: number | undefined
  /** Faster writes wait, after a burst of ten seconds' worth. The default is 5,000. */
  writesPerSecond?: number | undefined
  /** As `writesPerSecond`, for their size. The default is 4 MB. */
  bytesPerSecond?: number | undefined
  /** The work of one script, in units of about one instruction. The default is 50 million. */
  scriptWork?: number | undefined
}

/** Whose a token is, and what that user may do. Keys and channels are given as glob patterns. */
export interface Login {
  user: string
  read?: readonly string[] | undefined
  /** A key must match `read` too. */
  write?: readonly string[] | undefined
  /** The channels that the user may subscribe and publish to. */
  channels?: readonly string[] | undefined
  /** With this, the user writes only by calling these functions, and runs no other script. */
  functions?: readonly string[] | undefined
  /** They replace those of the server's option. */
  limits?: UserLimits | undefined
  /** When the login ends, unless it is renewed: Unix milliseconds or a date. */
  expiresAt?: number | Date | undefined
}

/** A command, a whole transaction, or the call of a script. */
export interface Write {
  user: string
  /** Each is a name in upper case and its arguments. */
  commands: string[][]
}

type NoLogin = null | undefined | false

export interface AccessOptions {
  /** Turns an app's own token into a user. Throwing, or returning nothing, refuses. */
  authenticate?: ((token: string) => Login | NoLogin | Promise<Login | NoLogin>) | undefined
  /** Sees each write of such a user before it is applied. Throwing, or returning `false`, rejects it. */
  validate?: ((write: Write) => unknown) | undefined
  limits?: UserLimits | undefined
  /** How often `authenticate` is asked again about an open connection, in milliseconds. The default is 60,000. */
  reauthenticateEvery?: number | undefined
  /** How long a hook may take, in milliseconds. The default is 10,000. */
  hookTimeout?: number | undefined
}
