const SCHEMES = ['redis:', 'rediss:', 'ws:', 'wss:']

export const isWebSocket = (url: URL): boolean => url.protocol.startsWith('ws')

/** Its errors never repeat the text, which might hold a secret. */
export function parseAddress(address: string | URL): URL {
  let url: URL | undefined
  try {
    url = new URL(address)
  } catch {
    // Reported below.
  }
  if (!url?.hostname || !SCHEMES.includes(url.protocol)) {
    throw new TypeError('The address must be a URL that starts with redis://, rediss://, ws:// or wss://')
  }
  if (isWebSocket(url) && (url.username || url.password)) {
    throw new TypeError('A WebSocket URL must not hold a password, since URLs get logged: give it apart')
  }
  url.hash = ''
  return url
}
