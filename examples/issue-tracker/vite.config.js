// A service worker keeps the app's own files, so that the page loads with no network. Minium keeps the data.
const worker = (files) => `
  const files = ${JSON.stringify(files)}
  const name = 'issues ' + files.join()
  oninstall = (event) => event.waitUntil(caches.open(name).then((cache) => cache.addAll(files)))
  onactivate = (event) => event.waitUntil(caches.keys().then((names) =>
    Promise.all(names.filter((it) => it.startsWith('issues ') && it !== name).map((it) => caches.delete(it)))))
  onfetch = (event) => event.respondWith(event.request.mode === 'navigate'
    ? fetch(event.request).catch(() => caches.match('/', { cacheName: name }))
    : caches.match(event.request, { ignoreSearch: true, ignoreVary: true }).then((hit) => hit ?? fetch(event.request)))`

export default {
  plugins: [
    {
      name: 'service-worker',
      enforce: 'post',
      generateBundle(_, bundle) {
        const files = ['/', ...Object.keys(bundle).map((file) => `/${file}`)]
        this.emitFile({ type: 'asset', fileName: 'sw.js', source: worker(files) })
      },
    },
  ],
}
