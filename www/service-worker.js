// Keeps the site for use offline. The build puts `BUILD` in front.

// Copies of the site at other paths of the origin have caches of their own.
const PREFIX = `minium-playground ${registration.scope} `
const CACHE = PREFIX + BUILD.version
const PAGE = registration.scope
const ASSETS = BUILD.files.filter((file) => file !== 'index.html').map((file) => new URL(file, PAGE).href)

/** A host that takes longer to send the page is taken to hang. */
const PATIENCE_MS = 2000

const kept = (url) => caches.match(url, { cacheName: CACHE, ignoreVary: true })

// A new version waits until the old one's tabs have closed, since they may yet load its editor.
addEventListener('install', (event) => {
  const requests = [new Request(PAGE, { cache: 'no-cache' }), ...ASSETS]
  event.waitUntil(caches.open(CACHE).then((cache) => cache.addAll(requests)))
})

async function takeOver() {
  for (const name of await caches.keys())
    if (name.startsWith(PREFIX) && name !== CACHE) await caches.delete(name)
  await clients.claim()
}

addEventListener('activate', (event) => event.waitUntil(takeOver()))

/** The host's page, which may be newer, unless the host fails or hangs. */
async function pageFor(request) {
  const copy = await kept(PAGE)
  if (!copy) return fetch(request)
  try {
    const response = await fetch(request, { signal: AbortSignal.timeout(PATIENCE_MS) })
    if (response.status >= 500) return copy
    // A redirection is the browser's to follow.
    if (response.type === 'opaqueredirect') return response
    // A host can also hang after its headers.
    return new Response(await response.arrayBuffer(), response)
  } catch {
    return copy
  }
}

addEventListener('fetch', (event) => {
  const { request } = event
  const [url] = request.url.split(/[?#]/)
  if (ASSETS.includes(url)) event.respondWith(kept(url).then((response) => response ?? fetch(request)))
  else if (request.mode === 'navigate' && [PAGE, `${PAGE}index.html`].includes(url))
    event.respondWith(pageFor(request))
})
