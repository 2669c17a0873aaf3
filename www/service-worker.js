// Keeps the site for use offline. The build puts `BUILD` in front.

// Copies of the site at other paths of the origin have caches of their own.
const PREFIX = `minium-playground ${registration.scope} `
const CACHE = PREFIX + BUILD.version
const PAGE = registration.scope
const ASSETS = BUILD.files.filter((file) => file !== 'index.html').map((file) => new URL(file, PAGE).href)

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

addEventListener('fetch', (event) => {
  const { request } = event
  const [url] = request.url.split(/[?#]/)
  if (ASSETS.includes(url)) event.respondWith(kept(url).then((response) => response ?? fetch(request)))
  else if (request.mode === 'navigate' && [PAGE, `${PAGE}index.html`].includes(url))
    event.respondWith(fetch(request).catch(() => kept(PAGE)))
})
