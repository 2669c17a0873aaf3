// A socket of another machine looks just like a dead one. So each lease names a scope: two processes with the
// same one can reach each other's sockets.
import { readFile, readlink, stat, statfs } from 'node:fs/promises'

/** Linux's numbers for ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs, which only one kernel mounts at a time. */
const LOCAL_FILE_SYSTEMS = [0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010, 0x01021994, 0x794c7630]

/** Loaded only when needed, so that importing the package stays quick. */
const loadCrypto = (): Promise<typeof import('node:crypto')> => import('node:crypto')

export async function randomId(): Promise<string> {
  return (await loadCrypto()).randomBytes(8).toString('hex')
}

export async function digestOf(text: string): Promise<string> {
  return (await loadCrypto()).createHash('sha256').update(text).digest('hex')
}

/** A sandbox may refuse to tell. Such processes are taken to share a machine. */
const orUnknown = (fact: Promise<string>): Promise<string> => fact.catch(() => 'unknown')

async function kernel(): Promise<string> {
  if (process.platform === 'linux') return readFile('/proc/sys/kernel/random/boot_id', 'utf8')
  return (await import('node:os')).hostname()
}

async function mount(directory: string): Promise<string> {
  // This outlasts a restart of the machine, and a move of the disk to another.
  if (process.platform === 'linux' && LOCAL_FILE_SYSTEMS.includes((await statfs(directory)).type))
    return 'local'
  // Two mounts of one network volume do not share their sockets, even on one machine.
  return `${await kernel()} ${(await stat(directory)).dev}`
}

const scopeOf = async (facts: string): Promise<string> => (await digestOf(facts)).slice(0, 16)

export async function scopeOfSocketIn(directory: string): Promise<string> {
  return scopeOf(await orUnknown(mount(directory)))
}

export async function scopeOfFileless(address: string): Promise<string> {
  const network = process.platform === 'linux' ? await orUnknown(readlink('/proc/self/ns/net')) : ''
  return scopeOf(`${await orUnknown(kernel())} ${network} ${address}`)
}
